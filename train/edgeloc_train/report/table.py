"""Tables as plain text cells, which the terminal and the page each draw in their own way."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Row = TypeVar("Row")
Format = Callable[[float], str]

BLANK = "\N{EN DASH}"
_NO_LENGTH = 1e-7
"""Anything shorter comes from rounding."""


@dataclass(frozen=True)
class Headline:
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False
    bar: float | None = None
    """The length of the cell's bar, from 0 to 1, relative to the largest value in the column."""


@dataclass(frozen=True)
class ReportTable:
    title: str
    headings: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    text_columns: int = 1
    """The leading columns that hold names. The rest hold numbers."""
    caption: str = ""

    @property
    def has_figures(self) -> bool:
        return len(self.headings) > self.text_columns


@dataclass(frozen=True)
class Column(Generic[Row]):
    heading: str
    value: Callable[[Row], float | None]
    show: Format
    best: Callable[[Iterable[float]], float] | None = None
    """``min`` or ``max``, where the best of the column stands out."""
    bar: bool = False


def tabulate(
    title: str,
    names: dict[str, Sequence[object]],
    rows: Sequence[Row],
    columns: Iterable[Column[Row]],
    caption: str = "",
) -> ReportTable:
    """``names`` holds the leading columns by heading. A column with no value at all is left out."""
    cells = {
        heading: [Cell(BLANK if name is None else str(name)) for name in column]
        for heading, column in names.items()
        if any(name is not None for name in column)
    }
    text_columns = len(cells)
    for column in columns:
        values = [column.value(row) for row in rows]
        if any(value is not None for value in values):
            cells[column.heading] = _cells(column, values)
    return ReportTable(title, tuple(cells), tuple(zip(*cells.values(), strict=True)), text_columns, caption)


def _cells(column: Column[Row], values: list[float | None]) -> list[Cell]:
    known = [value for value in values if value is not None]
    texts = [BLANK if value is None else column.show(value) for value in values]
    # Compare the printed text, so that two figures that read the same are marked the same.
    best = column.show(column.best(known)) if column.best and len(set(texts) - {BLANK}) > 1 else None
    largest = max(known) if column.bar else 0
    return [
        Cell(text, text == best, value / largest if largest and value is not None else None)
        for text, value in zip(texts, values, strict=True)
    ]


def count(value: float) -> str:
    return f"{value:,.0f}"


def length(value: float) -> str:
    """Two decimals, or more where it takes them to show two digits, as in kilometres."""
    decimals = 1 - math.floor(math.log10(value)) if _NO_LENGTH < value < 1 else 2
    return f"{value:,.{decimals}f}"


def ratio(value: float) -> str:
    return f"{value:.3f}"


def share(value: float) -> str:
    """Format a share as a percentage, without ever rounding it up to 100.0% or down to 0.0%."""
    return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"


def seconds(value: float) -> str:
    return f"{value:.3f} s" if value < 1 else f"{value:,.1f} s"


def milliseconds(value: float) -> str:
    return f"{value:.3f} ms" if value < 1 else f"{value:,.1f} ms"


def file_size(value: float) -> str:
    return f"{value / 1e3:.0f} kB" if value < 999_500 else f"{value / 1e6:,.1f} MB"

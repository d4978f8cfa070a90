"""Finds the header and the rows of a table, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from edgeloc.formats.entries import key_of
from edgeloc.scan import MAX_SCAN_BYTES

SEPARATORS = "\t;|, "
HEADER_WITHIN = 50
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of .xlsx and .ods files, and those of .xls files."""
UNCLOSED = 'a quote (") is not closed; close or remove it'

_LEVEL = re.compile(r"(?:^|[\t;|, ])-\d\d[\d.]*+(?:[\t;|,]|$)")
_UNIT = re.compile(r"(?i)[(\[]?(dbm?|%|[cm]?m|met(er|re)s?|ft|feet|m?s|sec(onds)?|°|deg(rees)?|-)[)\]]?")
_SUMMARIES = {"total", "totals", "subtotal", "grandtotal", "sum", "average", "mean"}

RowKind: TypeAlias = Literal["data", "remark", "header", "units", "unclosed"]
"""A remark is a blank row or a comment. In an unclosed row, a stray quote has swallowed the next rows."""

csv.field_size_limit(max(csv.field_size_limit(), MAX_SCAN_BYTES + 2))


class Header(NamedTuple):
    separator: str
    cells: list[str]
    line: int


def find_header(lines: Sequence[str], score: Callable[[list[str]], int]) -> Header | None:
    """The early line whose cells score most, under any usual separator. None if none scores.

    csv.Sniffer is of no use here: titles, decimal commas and the colons of addresses all mislead it.
    """
    best, found = (False, 0, 1), None
    for number, line in enumerate((line[: MAX_SCAN_BYTES // 4] for line in lines[:HEADER_WITHIN]), 1):
        # A line with levels is data. Titles hold spaces too, so any other separator wins over a space.
        for separator in () if _LEVEL.search(line) else filter(line.__contains__, SEPARATORS):
            known = len(cells := split_line(line, separator)) > 1 and score(cells)
            if known and (rank := (separator != " ", known, len(cells))) > best:
                best, found = rank, Header(separator, cells, number)
    return found


def split_line(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    cells = next(csv.reader([line.rstrip(f"{separator} \n")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def read_rows(below: Iterable[str], header: Header) -> Iterator[tuple[int, list[str], RowKind]]:
    """Each row of the lines below the header, with the line on which it begins."""
    separator, names, above = header
    reader = csv.reader(below, delimiter=separator, skipinitialspace=True)
    width, last, is_first = len(names), above, True
    try:
        for row in reader:
            line, last = last + 1, above + reader.line_num
            first = row[0].strip() if row else ""
            if last > line and any("\n" in cell and cell.count(separator) >= width - 1 for cell in row):
                yield line, row, "unclosed"
            elif first[:1] in "#`" and _is_remark(row, width):
                yield line, row, "remark"
            elif first == names[0] and [cell.strip() for cell in row[:width]] == names:
                yield line, row, "header"
            elif is_first and _are_units(row):
                yield line, row, "units"
            else:
                is_first = False
                yield line, row, "data"
    except csv.Error:
        yield last + 1, [], "unclosed"


def are_totals(row: list[str]) -> bool:
    return key_of(next(filter(str.strip, row), "")) in _SUMMARIES


def _is_remark(row: list[str], width: int) -> bool:
    """A name may begin with # too, so a row that fits the table and holds more than that is data."""
    if row and row[0].startswith(("#", "```")):
        return len(row) != width or (width > 1 and not any(row[1:]))
    return not "".join(row).strip()


def _are_units(row: list[str]) -> bool:
    """A single cell may be a room called M, in a file of labels."""
    return len(row) > 1 and all(_UNIT.fullmatch(cell) for cell in map(str.strip, row) if cell)

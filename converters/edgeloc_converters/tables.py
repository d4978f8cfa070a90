"""What the graphs that compare a scan with the survey share: its inputs, its strengths, and byte tables.

They read only the rows of the access points that a scan heard, so its cost does not grow with their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.model.estimate import Heard
from edgeloc_converters.values import Value, ValueGraph

SILENCE = -105
"""The weakest level that a receiver reports, in dBm."""

# onnxruntime expands a table of up to this many cells to float32 when it loads. That saves a step for each
# scan, but takes four times the memory.
_EXPANDED_CELLS = 200_000


def strength(levels: Any) -> Floats:
    """0 at the weakest level that a receiver reports, to 1 at 0 dBm. Never quite 0, as scans divide by it."""
    scaled: Floats = np.maximum(levels - SILENCE, 1) / -SILENCE
    return scaled


@dataclass(frozen=True)
class ScanNodes:
    """A scan's values in a graph. Weights are rows, since a row times a table is the fastest sum."""

    graph: ValueGraph
    rows: Value
    levels: Value
    """A column."""
    strengths: Value
    ones: Value
    """Each is a row, with a number for each reading."""
    count: Value
    offline: Value | None = None
    """The rows of the access points that could not have been heard, in a graph that takes them."""
    kinds: Value | None = None
    """The readings' columns of ``kind_table``, on a site that has both Wi-Fi and beacons."""

    @classmethod
    def add_to(
        cls,
        graph: ValueGraph,
        row_of: Ints | None = None,
        is_beacon: Mask | None = None,
        takes_offline: bool = False,
    ) -> "ScanNodes":
        """``row_of`` gives each access point's row in the tables, where that is not its own index."""
        rows = Value(graph, graph.input("indices", np.int64, ["heard"]))
        levels = Value(graph, graph.input("levels", np.float32, ["heard", 1]))
        offline = Value(graph, graph.input("offline", np.int64, ["missing"])) if takes_offline else None
        kinds = (
            None if is_beacon is None else graph.value(kind_table(is_beacon)).take_columns(rows).as_weights()
        )
        if row_of is not None and not np.array_equal(row_of, np.arange(len(row_of))):
            table = graph.value(row_of, np.int64)
            rows, offline = table[rows], None if offline is None else table[offline]
        strengths = graph.value([[1 / -SILENCE]]).linear(levels, [1], transB=1).apply("Clip", 1 / -SILENCE)
        ones = strengths.as_weights().apply("Sign")  # Strengths are above 0.
        return cls(graph, rows, levels, strengths, ones, ones.linear(ones, transB=1), offline, kinds)

    @cached_property
    def _shape(self) -> Value:
        """Only a graph with a shortlist gets this node."""
        return self.levels.apply("Shape")

    def sums_by_kind(self, table: Value, *plus: float) -> Value:
        """From a row for each reading to a row for each kind of radio."""
        return (self.kinds or self.ones).linear(table, *plus)

    def by_reading(self, table: Value) -> Value:
        """Each reading's row of a table that has one for each kind. A lone row broadcasts."""
        return self.kinds.weigh(table) if self.kinds else table

    def over_kinds(self, table: Value) -> Value:
        """The sum of a table's rows, of which it has one for each kind."""
        return table.column_sums() if self.kinds else table

    def readings_of(self, columns: Value | None, *tables: "ByteTable") -> list[Value]:
        """Each table's rows for the readings, in all of its columns or in some."""
        if columns is None:
            return [table.gather(self.rows) for table in tables]
        cells = columns.apply("Expand", self._shape)
        return [
            table.decode(self.graph.value(table.codes, np.uint8)[self.rows].take_along(cells))
            for table in tables
        ]


@dataclass(frozen=True, eq=False)
class ScanRows:
    """The same values in numpy, for the originals that graphs are checked against."""

    rows: Ints
    levels: Floats
    offline: Ints
    kinds: Floats

    @classmethod
    def of(cls, heard: Heard, row_of: Ints | None = None, is_beacon: Mask | None = None) -> "ScanRows":
        rows, offline = heard.indices, np.zeros(0, np.int64) if heard.offline is None else heard.offline
        kinds = np.ones((len(rows), 1)) if is_beacon is None else kind_table(is_beacon).T[rows]
        if row_of is not None:
            rows, offline = row_of[rows], row_of[offline]
        return cls(rows, heard.levels, offline, kinds)


def kind_table(is_beacon: Mask) -> Floats:
    """A row for Wi-Fi and one for beacons. A device's two radios each have a gain of their own."""
    return np.vstack([~is_beacon, is_beacon]).astype(np.float32)


def with_some_offline(scans: Sequence[Heard]) -> list[Heard]:
    """The scans to check a graph with. Every other one has lost its first reading to an offline receiver."""
    return [
        Heard(heard.indices[1:], heard.levels[1:], [], heard.indices[:1])
        if number % 2 and len(heard.indices) > 1
        else heard
        for number, heard in enumerate(scans)
    ]


def row_at(graph: ValueGraph, row: ArrayLike, columns: Value | None) -> Value:
    """A constant vector, or some of its numbers, as a table of one row."""
    whole = graph.value(np.reshape(row, (1, -1)))
    return whole.take_along(columns) if columns else whole


@dataclass(frozen=True, eq=False)
class ByteTable:
    """A row for each access point, rounded to one byte a cell."""

    MOST_STEPS: ClassVar[int] = 254

    codes: Ints
    zero: int
    step: float

    @classmethod
    def of(cls, values: Floats, steps: int = MOST_STEPS) -> "ByteTable":
        """Fewer steps make the file smaller."""
        low, high = min(float(values.min()), 0.0), max(float(values.max()), 0.0)
        step = (high - low) / steps or 1.0
        zero = int(np.ceil(-low / step))
        return cls((np.rint(values / step) + zero).astype(np.uint8), zero, step)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        return (self.codes[rows].astype(np.float64) - self.zero) * self.step

    def gather(self, rows: Value) -> Value:
        if self.codes.size > _EXPANDED_CELLS:
            return self.decode(rows.graph.value(self.codes, np.uint8)[rows])
        return self.expanded(rows.graph)[rows]

    def expanded(self, graph: ValueGraph) -> Value:
        """The whole table in float32, which onnxruntime works out once, when it loads."""
        return (graph.value(self.codes, np.uint8).cast() - self.zero) * self.step

    def decode(self, codes: Value) -> Value:
        return codes.apply("DequantizeLinear", self.step, codes.graph.value(self.zero, np.uint8))

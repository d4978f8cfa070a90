"""The radio map of ``blend``: a likelihood of a scan at each column, in parts that are weighed apart."""

import math
from dataclasses import dataclass

import numpy as np

from edgeloc.arrays import Floats
from edgeloc_converters.tables import ByteTable, ScanNodes, ScanRows, row_at, strength
from edgeloc_converters.values import Value

PARTS = ("fit", "fit of distinct radios", "fit of strong readings", "offset", "heard", "missed", "count")
"""The three fits differ in how much each reading counts.

``heard`` is how likely the scan's access points are to be heard. ``missed`` charges a column for what else it
expects, and ``count`` for expecting many, in proportion to how many the scan holds.
"""

LEAST_CHANCE = 0.03
"""The least chance of hearing, or of missing, any access point anywhere."""
_OFFSET_DOUBT = 4.0
"""A device's offset from the map is shrunk as if this many more readings had shown none."""
_FORGIVEN_DB, _OUTLIER_DB = 2.5, 20.0
"""A reading costs no less, and no more, than one that differs from the map by these."""
_DB_PER_POINT = 4.5
_OTHER_DEVICE_GAIN = (0.32, 0.38)
"""Over this range of gains a scan is clearly another device's, and its offset stops telling where it is."""


@dataclass(frozen=True, eq=False)
class RadioMap:
    """Tables are access points by columns."""

    level: ByteTable
    """The dBm to expect."""
    chance: ByteTable
    """The chance of being heard, which is never 0."""
    distinctness: Floats
    """For each access point, 1 or less: less where it is one of several addresses of one radio."""
    expected_count: Floats
    """For each column, how many readings a scan has there."""

    def score(self, scan: ScanRows, gain: float) -> Floats:
        """A row for each part. ``gain`` is the scan's cue of that name."""
        rows, levels, kinds = scan.rows, scan.levels, scan.kinds
        gaps, chance = levels[:, None] - self.level[rows], self.chance[rows]
        offset = kinds.T @ (gaps * chance) / (kinds.T @ chance + _OFFSET_DOUBT)
        cost = np.clip(np.abs(gaps - kinds @ offset), _FORGIVEN_DB, _OUTLIER_DB)
        # At unit length, evidence grows as the root of the count, since readings are far from independent.
        weights = np.stack([np.ones(len(rows)), self.distinctness[rows], strength(levels)])
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        expected = np.maximum(self.expected_count - plain_chance(self.chance[scan.offline]).sum(axis=0), 0)
        return np.vstack(
            [
                -weights @ cost / _DB_PER_POINT,
                -np.abs(offset).sum(axis=0) / _DB_PER_POINT * np.interp(gain, _OTHER_DEVICE_GAIN, (1, 0)),
                weights[2] @ np.log(chance),
                weights[2] @ chance - weights[2].mean() * expected,
                -math.sqrt(len(rows)) * np.log1p(expected),
            ]
        )

    def add_to(self, scan: ScanNodes, columns: Value | None, gain: Value) -> list[Value]:
        """The rows of ``score``, in all columns or in some."""
        graph = scan.graph
        level, chance = scan.readings_of(columns, self.level, self.chance)
        gaps = scan.levels - level
        offset = scan.sums_by_kind(gaps * chance) / scan.sums_by_kind(chance, _OFFSET_DOUBT)
        cost = (gaps - scan.by_reading(offset)).apply("Abs").apply("Clip", _FORGIVEN_DB, _OUTLIER_DB)
        fixed = graph.value(np.vstack([np.ones_like(self.distinctness), self.distinctness]))
        weights = graph.stack(fixed.take_columns(scan.rows).as_weights(), scan.strengths).unit()
        strong = scan.strengths.unit()
        count, log_count = self._add_expected_count(scan, columns)
        low, high = _OTHER_DEVICE_GAIN
        same_device = gain.ramp(high, low)
        return [
            weights.linear(cost, alpha=-1 / _DB_PER_POINT),
            same_device.weigh(scan.over_kinds(offset.apply("Abs")), alpha=-1 / _DB_PER_POINT),
            strong.linear(chance.apply("Log")),
            strong.linear(chance - count / scan.count),
            scan.count.apply("Sqrt") * log_count,
        ]

    def _add_expected_count(self, scan: ScanNodes, columns: Value | None) -> tuple[Value, Value]:
        """The readings to expect of the access points that could be heard, and minus the log of one more."""
        count = row_at(scan.graph, self.expected_count, columns)
        if not scan.offline:
            return count, row_at(scan.graph, -np.log1p(self.expected_count), columns)
        above = (self.chance.gather(scan.offline) - LEAST_CHANCE).apply("Relu")
        count = (count - above.column_sums() / (1 - 2 * LEAST_CHANCE)).apply("Relu")
        return count, (count + 1).apply("Log").apply("Neg")


def plain_chance(chance: Floats) -> Floats:
    """From the table's chances, which stop short of 0 and 1, to those that the survey measured."""
    plain: Floats = np.maximum(chance - LEAST_CHANCE, 0) / (1 - 2 * LEAST_CHANCE)
    return plain

"""The networks of ``blend``: classifiers of a region's places, with one hidden layer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeloc.arrays import Floats
from edgeloc_converters.tables import ByteTable, ScanNodes
from edgeloc_converters.values import Value

POWERS = (1.0, 2.6)
"""Each network's curve of the strength. Some sites differ in what is heard, others in what is strongest."""
_MOST_FINE_WEIGHTS, _STEPS_A_DEVIATION = 50_000, 3
"""A larger layer is rounded to so few steps, which halves its size. Over so many, the errors cancel."""


@dataclass(frozen=True, eq=False)
class Network:
    first: Floats
    """Access points by hidden units."""
    first_bias: Floats
    last: Floats
    """Hidden units by places."""
    last_bias: Floats

    def hidden(self, inputs: Any) -> Floats:
        """``inputs`` are scans by access points, and may be sparse."""
        hidden: Floats = inputs @ self.first
        hidden += self.first_bias
        return np.maximum(hidden, 0, out=hidden)

    def logits(self, hidden: Floats) -> Floats:
        logits: Floats = hidden @ self.last
        logits += self.last_bias
        return logits

    def rounded(self) -> "Network":
        """With the weights that its graph holds."""
        return replace(self, first=_as_bytes(self.first)[:], last=_as_bytes(self.last)[:])

    def add_to(self, scan: ScanNodes, power: float) -> Value:
        """The logits of the places, as one row."""
        curve = (scan.strengths if power == 1 else scan.strengths**power).unit()
        hidden = curve.weigh(_as_bytes(self.first).gather(scan.rows), self.first_bias).apply("Relu")
        return hidden.linear(_as_bytes(self.last).expanded(scan.graph), self.last_bias)


def _as_bytes(weights: Floats) -> ByteTable:
    if weights.size <= _MOST_FINE_WEIGHTS:
        return ByteTable.of(weights)
    return ByteTable.of(
        weights, min(int(_STEPS_A_DEVIATION * np.ptp(weights) / weights.std()), ByteTable.MOST_STEPS)
    )

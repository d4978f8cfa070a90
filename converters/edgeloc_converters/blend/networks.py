"""The networks of ``blend``: classifiers of a region's places, with one hidden layer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeloc.arrays import Floats
from edgeloc_converters.tables import ScanNodes
from edgeloc_converters.values import Value, ValueGraph

POWERS = (1.0, 2.6)
"""Each network's curve of the strength. Some sites differ in what is heard, others in what is strongest."""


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
        """With the weights that the graph will hold, so that it can be checked exactly."""
        return replace(
            self, first=np.multiply(*_as_bytes(self.first)), last=np.multiply(*_as_bytes(self.last))
        )

    def add_to(self, scan: ScanNodes, power: float) -> Value:
        """The logits of the places, as one row."""
        curve = (scan.strengths if power == 1 else scan.strengths**power).unit()
        hidden = curve.weigh(_add_weights(scan.graph, self.first)[scan.rows], self.first_bias).apply("Relu")
        return hidden.apply("Gemm", _add_weights(scan.graph, self.last), self.last_bias)


def _add_weights(graph: ValueGraph, weights: Floats) -> Value:
    """onnxruntime expands them to float32 once, when it loads."""
    codes, scale = _as_bytes(weights)
    return graph.value(codes, np.int8).cast() * scale


def _as_bytes(weights: Floats) -> tuple[Floats, Floats]:
    """Whole numbers from -127 to 127, and a scale for each row."""
    scale = np.maximum(np.abs(weights).max(axis=-1, keepdims=True), 1e-9) / 127
    return np.rint(weights / scale), scale

"""The expert of ``blend`` for sites of fixed receivers, where the level itself tells the distance."""

from dataclasses import dataclass

import numpy as np

from edgeloc.arrays import Floats
from edgeloc_converters.blend.radio_map import add_same_device, same_device
from edgeloc_converters.graph import GraphBuilder
from edgeloc_converters.tables import ByteTable, ScanNodes, ScanRows, column_sums

_DEGREES_OF_FREEDOM, _SPREAD_DB = 4, 4.5
_EXPONENT = -(_DEGREES_OF_FREEDOM + 1) / 2
_WIDTH = _DEGREES_OF_FREEDOM * _SPREAD_DB**2


@dataclass(frozen=True, eq=False)
class LevelMap:
    """A Student-t likelihood with no offset. It has no say about a tag of clearly another power."""

    level: ByteTable
    """The dBm to expect, by receiver and column."""

    def score(self, scan: ScanRows, gain: float) -> Floats:
        gaps = scan.levels[:, None] - self.level[scan.rows]
        scores: Floats = _EXPONENT * np.log1p(gaps**2 / _WIDTH).sum(axis=0) * same_device(gain)
        return scores

    def add_to(self, graph: GraphBuilder, scan: ScanNodes, gain: str) -> str:
        constant, node = graph.constant, graph.node
        gaps = node("Sub", scan.levels, self.level.gather(graph, scan.rows))
        costs = node("Log", node("Add", node("Div", node("Mul", gaps, gaps), constant(_WIDTH)), constant(1)))
        return node(
            "Mul", column_sums(graph, costs), node("Mul", add_same_device(graph, gain), constant(_EXPONENT))
        )

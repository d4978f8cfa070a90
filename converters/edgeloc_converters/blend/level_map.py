"""The expert of ``blend`` for sites of fixed receivers, where the level itself tells the distance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from edgeloc.arrays import Floats
from edgeloc_converters.graph import GraphBuilder
from edgeloc_converters.tables import ByteTable, ScanNodes, ScanRows, column_sums

_DEGREES_OF_FREEDOM, _SPREAD_DB = 4, 4.5
_EXPONENT = -(_DEGREES_OF_FREEDOM + 1) / 2
_WIDTH = _DEGREES_OF_FREEDOM * _SPREAD_DB**2
_OFFSETS_DB = np.array([-8.0, -4.0, 0.0, 4.0, 8.0])[:, None, None]
_LOG_PRIOR = np.where(_OFFSETS_DB[:, 0] == 0, 0.0, -1.5)
"""A tag may be louder than the survey's, or in a pocket, but it is most likely to be like it."""


@dataclass(frozen=True, eq=False)
class LevelMap:
    """A Student-t likelihood of the levels, summed over a few offsets for the tag's own power."""

    level: ByteTable
    """The dBm to expect, by receiver and column."""

    def score(self, scan: ScanRows) -> Floats:
        gaps = scan.levels[:, None] - self.level[scan.rows] - _OFFSETS_DB
        scores: Floats = logsumexp(_EXPONENT * np.log1p(gaps**2 / _WIDTH).sum(axis=1) + _LOG_PRIOR, axis=0)
        return scores

    def add_to(self, graph: GraphBuilder, scan: ScanNodes) -> str:
        constant, node = graph.constant, graph.node
        gaps = node(
            "Sub", node("Sub", scan.levels, constant(_OFFSETS_DB)), self.level.gather(graph, scan.rows)
        )
        costs = node("Log", node("Add", node("Div", node("Mul", gaps, gaps), constant(_WIDTH)), constant(1)))
        costs = node("ReduceSum", costs, constant([1], np.int64), keepdims=0)
        scores = node("Add", node("Mul", costs, constant(_EXPONENT)), constant(_LOG_PRIOR))
        # The best is taken off first, since the likelihood of many readings is too small for float32.
        first = constant([0], np.int64)
        best = node("ReduceMax", scores, first)
        return node("Add", best, node("Log", column_sums(graph, node("Exp", node("Sub", scores, best)))))

"""Compares a scan with single scans of the survey, for its familiarity and its cues in every method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from edgeloc.arrays import Floats, Mask
from edgeloc.model.estimate import CUES, Heard
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.runtime import Graph
from edgeloc_converters.agreement import require_agreement
from edgeloc_converters.graph import GraphBuilder
from edgeloc_converters.tables import (
    SILENCE,
    ByteTable,
    ScanNodes,
    ScanRows,
    column_sums,
    strength,
    with_some_offline,
)

_POWER = 2.3
_MOST_GAIN = 1.6
"""A scan may be scaled by up to this factor to match a survey scan, since devices differ by several dB."""
_LEAST_OVERLAP = 0.35
"""A scan that holds less than this of any survey scan is that much less familiar, however well it matches."""
_USUAL_COUNT, _USUAL_MISMATCH, _USUAL_STRENGTH = 20, 0.2, 0.45
_LEAST_MISMATCH, _LEAST_COMPLETENESS, _LEAST_STRENGTH = 0.02, 0.1, 0.1
_LUCK = 0.4
"""Divided by the number of readings, this is added to the mismatch, since a few match something by chance."""
_MOST_COUNT = 300
_FOCUS = 40
"""How sharply the cue of gain looks at the survey scans that overlap most."""
_MISSING_FOCUS = 20
"""The same for a guess at missing readings, which must not overlook a second place that fits."""
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class SurveyScans:
    """Gives two Sørensen similarities to each of some survey scans.

    The *match* is over the access points that the scan heard, so one that has vanished costs nothing. The
    *overlap* is over all of them.
    """

    table: ByteTable
    """Access points by survey scans."""

    @classmethod
    def of(cls, readings: sparse.csr_array) -> "SurveyScans":
        curves = readings.copy()
        curves.data = strength(curves.data) ** _POWER
        return cls(ByteTable.of(curves.toarray().T))

    def similarities(self, scan: ScanRows) -> Floats:
        """Three rows: the matches, the overlaps, and the size of the log of the gain that each took."""
        own, theirs = strength(scan.levels)[:, None] ** _POWER, self.table[scan.rows]
        heard, total = scan.kinds.T @ theirs, scan.kinds.T @ own
        gain = np.clip(heard / np.maximum(total, _TINY), 1 / _MOST_GAIN, _MOST_GAIN)
        shared = np.minimum(theirs, own * (scan.kinds @ gain)).sum(axis=0)
        totals = self._totals() - self.table[scan.offline].sum(axis=0)
        sizes = np.stack([heard.sum(axis=0), totals]) + (gain * total).sum(axis=0)
        return np.vstack([2 * shared / sizes, (total / total.sum()).T @ np.abs(np.log(gain))])

    def add_to(self, graph: GraphBuilder, scan: ScanNodes) -> str:
        constant, node = graph.constant, graph.node
        own, theirs = node("Pow", scan.strengths, constant(_POWER)), self.table.gather(graph, scan.rows)
        total, heard = scan.sums_by_kind(graph, own), scan.sums_by_kind(graph, theirs)
        limits = constant(1 / _MOST_GAIN), constant(_MOST_GAIN)
        divisor = node("Max", total, constant(_TINY)) if scan.kinds else total
        gain = node("Clip", node("Div", heard, divisor), *limits)
        shared = column_sums(graph, node("Min", theirs, node("Mul", own, scan.by_reading(graph, gain))))
        totals = constant(self._totals()[None])
        if scan.offline:
            totals = node(
                "Relu", node("Sub", totals, column_sums(graph, self.table.gather(graph, scan.offline)))
            )
        sizes = node("Concat", scan.over_kinds(graph, heard), totals, axis=0)
        sizes = node("Add", sizes, scan.over_kinds(graph, node("Mul", gain, total)))
        similarities = node("Div", node("Add", shared, shared), sizes)
        gains = node("Abs", node("Log", gain))
        if scan.kinds:
            gains = node("Gemm", node("LpNormalization", total, axis=0, p=1), gains, transA=1)
        return node("Concat", similarities, gains, axis=0)

    def missing_share(self, scan: ScanRows, similarities: Floats) -> float:
        """How much of the most similar survey scans lies in readings that this scan could not have."""
        shares = self.table[scan.offline].sum(axis=0) / (self._totals() + _TINY)
        return float(shares @ _likeness(similarities))

    def add_missing_share(self, graph: GraphBuilder, offline: str, similarities: str) -> str:
        missing = column_sums(graph, self.table.gather(graph, offline))
        shares = graph.node("Div", missing, graph.constant(self._totals() + _TINY))
        return graph.node("Gemm", shares, _add_likeness(graph, similarities), transB=1)

    def _totals(self) -> Floats:
        totals: Floats = self.table.codes.sum(axis=0) * self.table.step
        return totals


def _likeness(similarities: Floats) -> Floats:
    weights: Floats = softmax(_MISSING_FOCUS * similarities[1])
    return weights


def _add_likeness(graph: GraphBuilder, similarities: str) -> str:
    overlaps = graph.node("Gather", similarities, graph.constant([1], np.int64))
    return graph.node("Softmax", graph.node("Mul", overlaps, graph.constant(_MISSING_FOCUS)))


def judge(similarities: Floats, levels: Floats) -> list[float]:
    """The familiarity, and then the cues: the logs of count, mismatch, completeness, strength and gain."""
    count = min(len(levels), _MOST_COUNT)
    match, overlap, _ = np.maximum(similarities.max(axis=1), 1e-3).tolist()
    return [
        match * min(overlap / _LEAST_OVERLAP, 1),
        math.log(count / _USUAL_COUNT),
        math.log(max(1 - match + _LUCK / count, _LEAST_MISMATCH) / _USUAL_MISMATCH),
        math.log(max(overlap / match, _LEAST_COMPLETENESS)),
        math.log(max(strength(levels).max(), _LEAST_STRENGTH) / _USUAL_STRENGTH),
        float(np.average(similarities[2], weights=np.exp(_FOCUS * similarities[1]))),
    ]


def add_gain(graph: GraphBuilder, similarities: str) -> str:
    """The last of the cues."""
    constant, node = graph.constant, graph.node
    _, overlaps, gains = graph.nodes("Split", 3, similarities, num_outputs=3)
    focus = node("Softmax", node("Mul", overlaps, constant(_FOCUS)))
    return node("ReduceSum", node("Mul", focus, gains), constant([1], np.int64), keepdims=0)


def add_judgement(graph: GraphBuilder, similarities: str, scan: ScanNodes, gain: str) -> None:
    """Adds the output that ``judge`` is the reference for."""
    constant, node = graph.constant, graph.node
    best = node("Max", node("ReduceMax", similarities, constant([1], np.int64), keepdims=0), constant(1e-3))
    match, overlap, _ = graph.nodes("Split", 3, best, num_outputs=3)
    familiarity = node("Mul", match, node("Min", node("Div", overlap, constant(_LEAST_OVERLAP)), constant(1)))
    count = node("Min", scan.count, constant(_MOST_COUNT))
    mismatch = node("Add", node("Sub", constant(1), match), node("Div", constant(_LUCK), count))
    mismatch = node("Max", mismatch, constant(_LEAST_MISMATCH))
    completeness = node("Max", node("Div", overlap, match), constant(_LEAST_COMPLETENESS))
    strongest = node("Max", node("ReduceMax", scan.strengths, keepdims=0), constant([_LEAST_STRENGTH]))
    cues = node("Concat", count, mismatch, completeness, strongest, axis=0)
    cues = node("Log", node("Div", cues, constant([_USUAL_COUNT, _USUAL_MISMATCH, 1, _USUAL_STRENGTH])))
    graph.output("judgement", node("Concat", familiarity, cues, gain, axis=0), np.float32, [1 + CUES])


def export_familiarity(
    survey_scans: SurveyScans, scans: Sequence[Heard], is_beacon: Mask | None = None
) -> bytes:
    """The graph of the judgement alone, once it has agreed with ``judge`` on ``scans``."""
    graph = GraphBuilder("familiarity")
    scan = ScanNodes.add_to(graph, is_beacon=is_beacon)
    similarities = survey_scans.add_to(graph, scan)
    add_judgement(graph, similarities, scan, add_gain(graph, similarities))
    expected = [
        judge(survey_scans.similarities(ScanRows.of(h, is_beacon=is_beacon)), h.levels) for h in scans
    ]
    return _checked(graph, scans, expected)


def export_filling(survey_scans: SurveyScans, scans: Sequence[Heard], is_beacon: Mask | None = None) -> bytes:
    """The judgement, and each offline receiver's chance of hearing the scan and its level if it does."""
    graph = GraphBuilder("filling")
    constant, node = graph.constant, graph.node
    scan = ScanNodes.add_to(graph, is_beacon=is_beacon, takes_offline=True)
    similarities = survey_scans.add_to(graph, scan)
    add_judgement(graph, similarities, scan, add_gain(graph, similarities))
    assert scan.offline
    theirs = survey_scans.table.gather(graph, scan.offline)
    likeness = node("Squeeze", _add_likeness(graph, similarities), constant([0], np.int64))
    chances = node("MatMul", node("Sign", theirs), likeness)
    strengths = node("MatMul", node("Pow", theirs, constant(1 / _POWER)), likeness)
    strengths = node("Div", strengths, node("Add", chances, constant(_TINY)))
    graph.output("chances", chances, np.float32, ["missing"])
    levels = node("Add", node("Mul", strengths, constant(-SILENCE)), constant(SILENCE))
    graph.output("filled", levels, np.float32, ["missing"])
    content = graph.serialise()
    exported = Graph(content)
    for heard in with_some_offline(scans):
        if heard.offline is not None:
            rows = ScanRows.of(heard, is_beacon=is_beacon)
            alike, curves = survey_scans.similarities(rows), survey_scans.table[rows.offline]
            chance = np.sign(curves) @ _likeness(alike)
            mean = curves ** (1 / _POWER) @ _likeness(alike) / (chance + _TINY)
            judged, *filled = exported.run(graph_inputs(heard, takes_offline=True))
            expected = np.r_[judge(alike, heard.levels), chance, mean]
            require_agreement(
                "the filling", expected, np.r_[judged, filled[0], 1 - filled[1] / SILENCE], 2e-3
            )
    return content


def export_csi_familiarity(means: Floats, variance: float, count: float, scans: Sequence[Heard]) -> bytes:
    """For plain numbers, familiarity falls with the mean squared difference from the nearest place's means.

    A tenth of the survey's variance halves it, and so does having half the usual ``count``. The cues are 0.
    """
    graph, half = GraphBuilder("familiarity"), variance / 10
    constant, node, scan = graph.constant, graph.node, ScanNodes.add_to(graph)
    gaps = node("Sub", node("Gather", constant(means), scan.rows), scan.levels)
    gaps = node("Div", gaps, constant(math.sqrt(half)))
    squares = node("ReduceMean", node("Mul", gaps, gaps), constant([0], np.int64), keepdims=0)
    share = node("Min", node("Div", scan.count, constant(count)), constant(1))
    familiarity = node("Div", share, node("Add", node("ReduceMin", squares), constant(1)))
    graph.output(
        "judgement", node("Concat", familiarity, constant([0] * CUES), axis=0), np.float32, [1 + CUES]
    )

    def expected(heard: Heard) -> list[float]:
        square = ((means[heard.indices] - heard.levels[:, None]) ** 2).mean(axis=0).min()
        return [min(len(heard.levels) / count, 1) * half / (half + square), *[0] * CUES]

    return _checked(graph, scans, list(map(expected, scans)))


def _checked(builder: GraphBuilder, scans: Sequence[Heard], expected: list[list[float]]) -> bytes:
    content = builder.serialise()
    graph = Graph(content)
    require_agreement("familiarity", expected, [graph.run(graph_inputs(heard))[0] for heard in scans], 2e-3)
    return content

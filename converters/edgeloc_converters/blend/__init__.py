"""One region's experts as one graph, whose cost depends on the readings heard and not on the survey."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto
from scipy.special import logsumexp, softmax

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.model.estimate import Heard
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.runtime import Graph
from edgeloc_converters.agreement import require_agreement
from edgeloc_converters.blend.networks import POWERS, Network, as_bytes
from edgeloc_converters.blend.radio_map import PARTS, RadioMap
from edgeloc_converters.graph import GraphBuilder
from edgeloc_converters.neighbours import SurveyScans, add_gain, add_judgement, judge
from edgeloc_converters.tables import ScanNodes, ScanRows, strength, with_some_offline

EXPERTS = (*PARTS, "match", "overlap", "linear network", "steep network")
"""The rows of a graph's scores."""
_POINTS = np.array([[30, 0], [0, 30], [0, -4.5]])
"""From a survey scan's match, overlap and gain to its scores for the two experts that use them."""
_FADE = 5.0
"""A network takes a missing reading for silence, so it loses this many times the missing share of its say."""


@dataclass(frozen=True, eq=False)
class Experts:
    row_of: Ints
    """For each of the model's access points, its row in the tables; the last row is other regions'."""
    ends: Ints
    """The two places that each column lies between. The radio map has columns, and the others places."""
    radio_map: RadioMap
    survey_scans: SurveyScans
    scans_at: Ints
    """A column for each place, which lists its survey scans, repeating them to fill the rows."""
    networks: Sequence[Network]
    """One for each power, with one hidden layer. A region of one place has none."""
    is_beacon: Mask | None = None
    """For each of the model's access points, on a site that has both Wi-Fi and beacons."""
    takes_offline: bool = False


def export_experts(experts: Experts, scans: Sequence[Heard]) -> bytes:
    """The graph, once it has agreed with the experts on ``scans``."""
    graph = GraphBuilder("blend")
    scan = ScanNodes.add_to(graph, experts.row_of, experts.is_beacon, experts.takes_offline)
    similarities = experts.survey_scans.add_to(graph, scan)
    gain = add_gain(graph, similarities)
    logits = (
        _networks(graph, experts, scan) if experts.networks else graph.constant(np.zeros((len(POWERS), 1)))
    )
    if scan.offline:
        share = experts.survey_scans.add_missing_share(graph, scan.offline, similarities)
        say = graph.node("Sub", graph.constant(1), graph.node("Mul", share, graph.constant(_FADE)))
        logits = graph.node("Mul", logits, graph.node("Relu", say))
    scores = (
        *experts.radio_map.add_to(graph, scan, gain),
        _nearest_at_columns(graph, experts, similarities),
        logits,
    )
    graph.output(
        "scores", graph.node("Concat", *scores, axis=0), np.float32, [len(EXPERTS), experts.ends.shape[1]]
    )
    add_judgement(graph, similarities, scan, gain)
    content = graph.serialise()
    _verify(Graph(content), experts, with_some_offline(scans) if experts.takes_offline else scans)
    return content


def _nearest_at_columns(graph: GraphBuilder, experts: Experts, similarities: str) -> str:
    """A place scores by its most similar scans, and a midpoint as the mean of its two places."""
    constant, node = graph.constant, graph.node
    first = constant([0], np.int64)
    likelihoods = node("Exp", node("Gemm", similarities, constant(_POINTS), transA=1))
    by_place = node("Gather", likelihoods, constant(experts.scans_at, np.int32))
    at_places = node("Log", node("ReduceSum", by_place, first, keepdims=0))
    at_ends = node("Gather", at_places, constant(experts.ends, np.int32))
    return node("Transpose", node("ReduceMean", at_ends, first, keepdims=0))


def _networks(graph: GraphBuilder, experts: Experts, scan: ScanNodes) -> str:
    networks = experts.networks
    curves = graph.node(
        "Pow", graph.node("Transpose", scan.strengths), graph.constant(np.reshape(POWERS, (-1, 1, 1)))
    )
    first = _byte_weights(graph, np.stack([network.first for network in networks]))
    hidden = graph.node(
        "MatMul",
        graph.node("LpNormalization", curves, axis=2),
        graph.node("Gather", first, scan.rows, axis=1),
    )
    hidden = graph.node("Add", hidden, graph.constant([network.first_bias[None] for network in networks]))
    last = np.stack([np.vstack([network.last, network.last_bias]) for network in networks])
    # onnxruntime works out the midpoints' weights once, when it loads.
    at_ends = graph.node(
        "Gather", _byte_weights(graph, last[:, :-1]), graph.constant(experts.ends, np.int32), axis=2
    )
    weights = graph.node("ReduceMean", at_ends, graph.constant([2], np.int64), keepdims=0)
    logits = graph.node("Flatten", graph.node("MatMul", graph.node("Relu", hidden), weights))
    return graph.node("Add", logits, graph.constant(last[:, -1, experts.ends].mean(axis=1)))


def _byte_weights(graph: GraphBuilder, weights: Floats) -> str:
    """onnxruntime expands them to float32 once, when it loads."""
    codes, scale = as_bytes(weights)
    expanded = graph.node("Cast", graph.constant(codes, np.int8), to=TensorProto.FLOAT)
    return graph.node("Mul", expanded, graph.constant(scale))


def _verify(graph: Graph, experts: Experts, scans: Sequence[Heard]) -> None:
    outputs = (graph.run(graph_inputs(heard, experts.takes_offline)) for heard in scans)
    tables, judgements = map(np.stack, zip(*outputs, strict=True))
    inputs = np.zeros((len(POWERS), len(scans), len(experts.radio_map.level.codes)))
    likelihoods, nearest, judged, says = [], [], [], []
    for index, heard in enumerate(scans):
        scan = ScanRows.of(heard, experts.row_of, experts.is_beacon)
        curves = strength(heard.levels)[:, None] ** POWERS
        np.add.at(inputs[:, index].T, scan.rows, curves / np.linalg.norm(curves, axis=0))
        similarities = experts.survey_scans.similarities(scan)
        says.append([max(1 - _FADE * experts.survey_scans.missing_share(scan, similarities), 0)])
        at_places = logsumexp((_POINTS.T @ similarities)[:, experts.scans_at], axis=1)
        nearest.append(at_places[:, experts.ends].mean(axis=1))
        judged.append(judge(similarities, heard.levels))
        likelihoods.append(experts.radio_map.score(scan, gain=judged[-1][-1]))
    radio_map, neighbours, logits = np.split(tables, [len(PARTS), -len(POWERS)], axis=1)
    for index, network in enumerate(experts.networks):
        expected = network.logits(network.hidden(inputs[index]))[:, experts.ends].mean(axis=1) * says
        require_agreement("the network", softmax(expected, axis=1), softmax(logits[:, index], axis=1), 1e-3)
    require_agreement("the neighbours", nearest, neighbours, 0.02)
    require_agreement("the radio map", likelihoods, radio_map, 0.02)
    require_agreement("familiarity", judged, judgements, 2e-3)

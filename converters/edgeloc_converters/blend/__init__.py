"""One region's experts and their fusion as one graph, whose cost hardly depends on the survey's size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeloc.methods.blend.fusion import Fusion
from edgeloc.methods.blend.region import Region
from edgeloc.methods.blend.summary import Summary
from edgeloc.model.estimate import CUES, Estimate, Heard
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.runtime import Graph
from edgeloc_converters.agreement import require_agreement
from edgeloc_converters.blend.experts import EXPERTS, Experts
from edgeloc_converters.blend.fusion import add_fusion
from edgeloc_converters.tables import with_some_offline
from edgeloc_converters.values import ValueGraph

_TOLERANCES = {"shortlist": 0.01, "scores": 0.02, "judgement": 2e-3, "fusion": 5e-3}
_AGREEING = 0.95
"""Rounding may tip a scan that lies exactly between two zones."""


def export_region(experts: Experts, region: Region, fusion: dict[str, Any], scans: Sequence[Heard]) -> bytes:
    """The graph, once it has agreed with the experts and with ``Fusion`` on ``scans``."""
    graph = ValueGraph("blend")
    scores = experts.add_to(graph)
    pools, summary = add_fusion(scores, region, fusion)
    places = scores.places or graph.value([range(experts.scans_at.shape[1])], np.int64)
    columns = scores.columns or graph.value([range(experts.ends.shape[1])], np.int64)
    graph.expose("summary", summary, np.float64, ["numbers"])
    graph.expose("pools", pools, np.float32, [2, "listed columns"])
    graph.expose("columns", columns, np.int64, [1, "listed columns"])
    graph.expose("places", places, np.int64, [1, "listed places"])
    graph.expose("scores", scores.table, np.float32, [len(EXPERTS), "listed columns"])
    content = graph.serialise()
    _verify(
        Graph(content), experts, region, fusion, with_some_offline(scans) if experts.takes_offline else scans
    )
    return content


def _verify(
    graph: Graph, experts: Experts, region: Region, fusion: dict[str, Any], scans: Sequence[Heard]
) -> None:
    original, summary = Fusion.from_json(fusion, CUES), Summary(region)
    extent = float(np.abs(region.points - region.points.mean()).max()) or 1.0
    pairs: dict[str, list[tuple[Any, Any]]] = {name: [] for name in _TOLERANCES}
    for heard in scans:
        inputs = graph_inputs(heard, experts.takes_offline)
        numbers, (columns,), (places,), table = graph.run(inputs, ["summary", "columns", "places", "scores"])
        expected, judgement = experts.score(heard, places)
        likely = experts.logits(heard).sum(axis=0)
        for listed, values in ((places, likely), (columns, likely[experts.ends].mean(axis=0))):
            pairs["shortlist"].append((np.sort(values)[-len(listed)], values[listed].min()))
        pairs["scores"].append((expected[:, columns], table))
        estimate = summary.read(numbers.tolist())
        pairs["judgement"].append((judgement, [estimate.familiarity, *estimate.cues]))
        expected[:] = -1e6
        expected[:, columns] = table
        fused = original.fuse(region, expected, estimate.cues)
        pairs["fusion"].append((_numbers(fused, region, extent), _numbers(estimate, region, extent)))
    for name, tolerance in _TOLERANCES.items():
        wanted, got = zip(*pairs[name], strict=True)
        require_agreement(f"the {name}", wanted, got, tolerance, _AGREEING if name == "fusion" else 1)


def _numbers(estimate: Estimate, region: Region, extent: float) -> list[float]:
    lengths = (*(estimate.position or (0, 0)), estimate.spread)
    return [region.zones.index(estimate.zone), estimate.certainty, *(length / extent for length in lengths)]

"""``Blend.score``: the router, and a branch for each region that holds its graph and its columns."""

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import DTypeLike

from edgeloc.methods.blend import graph_name
from edgeloc.methods.blend.region import Region
from edgeloc.methods.blend.routing import Router
from edgeloc.model.file import Model
from edgeloc_converters.standalone.scan import ScanValues
from edgeloc_converters.standalone.values import Value, ValueGraph

_OUTPUTS: dict[str, tuple[DTypeLike, list[int | str]]] = {
    "table": (np.float32, ["experts", "columns"]),
    "judgement": (np.float32, ["judgements"]),
    "zone_of": (np.int64, ["columns"]),
    "points": (np.float32, ["columns", 2]),
    "located": (np.float32, ["columns"]),
    "prior": (np.float32, ["columns"]),
}


@dataclass(frozen=True)
class ScoreValues:
    """What the chosen region makes of the scan, and what fusion must know of its columns."""

    table: Value
    judgement: Value
    zone_of: Value
    """Positions in the manifest's zones."""
    points: Value
    located: Value
    prior: Value


def add_regions(graph: ValueGraph, model: Model, scan: ScanValues) -> ScoreValues:
    manifest = model.manifest
    inputs = {"indices": scan.indices.name, "levels": scan.levels.column().name, "offline": scan.offline.name}
    regions = range(len(manifest.settings["regions"]))
    if len(regions) == 1:
        return ScoreValues(*_add_region(graph, model, 0, inputs))
    router = Router(manifest.settings["tiles"], len(manifest.access_points))
    silence, power = manifest.settings["routing_curve"]
    curve = (scan.levels - silence).apply("Max", 1) ** power
    chosen = graph.value(router.region_of)[(curve @ graph.value(router.weights)[scan.indices]).argmax()]

    def add_one_of(parent: ValueGraph, some: range) -> list[Value]:
        """Halving keeps the branches few levels deep, which protobuf's readers require."""
        if len(some) == 1:
            return _add_region(parent, model, some[0], inputs)
        low, high = some[: len(some) // 2], some[len(some) // 2 :]
        is_low = Value(parent, chosen.name) < high[0]
        names = parent.nodes(
            "If", len(_OUTPUTS), is_low.name, then_branch=branch(low), else_branch=branch(high)
        )
        return [Value(parent, name) for name in names]

    def branch(some: range) -> onnx.GraphProto:
        prefix = f"regions{some[0]}to{some[-1]}/"
        child = ValueGraph(prefix, prefix)
        for (name, (dtype, shape)), value in zip(_OUTPUTS.items(), add_one_of(child, some), strict=True):
            child.output(prefix + name, value.name, dtype, shape)
        return child.graph()

    return ScoreValues(*add_one_of(graph, regions))


def _add_region(graph: ValueGraph, model: Model, index: int, inputs: dict[str, str]) -> list[Value]:
    places, settings = model.manifest.places, model.manifest.settings
    region = Region(places, np.array(settings["regions"][index]), settings["midpoints"][index])
    outputs = graph.include(model.graphs[graph_name(index)], f"{graph_name(index)}/", inputs)
    zones = np.array([places.zones.index(zone) for zone in region.zones])
    return [
        *(Value(graph, name) for name in outputs),
        graph.value(zones[region.zone_of], np.int64),
        graph.value(np.column_stack([region.points.real, region.points.imag])),
        graph.value(region.located),
        graph.value(np.ones(len(region.points)) if region.prior is None else region.prior),
    ]

"""The default method: several experts score the places of one region, and their scores are fused."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

from edgeloc.arrays import Floats, Ints
from edgeloc.methods.blend.batches import FEWEST_SCANS, batch_inputs, in_batches
from edgeloc.methods.blend.region import read_regions
from edgeloc.methods.blend.routing import Router
from edgeloc.methods.blend.summary import Summary
from edgeloc.model.estimate import Estimate, Heard, Method, example_scan
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.manifest import Manifest
from edgeloc.model.runtime import BATCH, EACH, Graphs, Signature
from edgeloc.model.validation import require

OUTPUTS = ["summary", "pools", "columns"]
STACKS = [EACH + name for name in OUTPUTS]


class Blend(Method):
    """A region's graph takes plain levels, and holds all its constants."""

    judges_familiarity: ClassVar[bool] = True

    def __init__(self, manifest: Manifest, graphs: Graphs) -> None:
        require(manifest.signal == "rssi", "signal")
        settings, access_points = manifest.settings, len(manifest.access_points)
        self.regions = read_regions(manifest.places, settings["regions"], settings["midpoints"])
        self._summaries = [Summary(region) for region in self.regions]
        self._router = Router(settings["tiles"], access_points, len(self.regions), settings["routing_curve"])
        self._takes_offline = bool(settings["takes_offline"])
        self._graphs, self._names = graphs, [graph_name(index) for index in range(len(self.regions))]
        scan = example_scan(access_points)
        example = graph_inputs(scan, self._takes_offline)
        batch = batch_inputs([scan], self._takes_offline)
        for name, region, summary in zip(self._names, self.regions, self._summaries, strict=True):
            shapes = [(1, summary.length), (2, None), (1, None), (len(region.points), summary.width)]
            graphs.declare(name, Signature(example, shapes, [*OUTPUTS, "sums"]))
            if graphs.has(name + BATCH):
                stacks = [(1, *shape) for shape in shapes[: len(STACKS)]]
                graphs.declare(name + BATCH, Signature(batch, stacks, STACKS))

    def run(self, heard: Heard, outputs: list[str]) -> tuple[int, list[Any]]:
        """The scan's region, and those outputs of its graph."""
        index = self._router.route(heard)
        return index, self._graphs[self._names[index]].run(graph_inputs(heard, self._takes_offline), outputs)

    def estimate(self, heard: Heard) -> Estimate:
        index, outputs = self.run(heard, OUTPUTS)
        return self._read(index, *outputs)

    def estimate_each(self, scans: Sequence[Heard]) -> list[Estimate]:
        by_region: dict[int, list[Heard]] = defaultdict(list)
        estimates: dict[Heard, Estimate] = {}
        for heard in scans:
            by_region[self._router.route(heard)].append(heard)
        for index, routed in by_region.items():
            for batch in in_batches(routed):
                estimates.update(zip(batch, self._estimate_batch(index, batch), strict=True))
        return [estimates[heard] for heard in scans]

    def _estimate_batch(self, index: int, scans: list[Heard]) -> Iterator[Estimate]:
        name, read = self._names[index], partial(self._read, index)
        graph = self._graphs[name]  # Some batch will be too short, and memory should not step up only then.
        if len(scans) >= FEWEST_SCANS and self._graphs.has(name + BATCH):
            return map(
                read, *self._graphs[name + BATCH].run(batch_inputs(scans, self._takes_offline), STACKS)
            )
        return (read(*graph.run(graph_inputs(heard, self._takes_offline), OUTPUTS)) for heard in scans)

    def _read(self, index: int, summary: Floats, pools: Floats, columns: Ints) -> Estimate:
        estimate = self._summaries[index].read(summary.tolist()[0])
        estimate.find_belief = partial(self.regions[index].belief, pools, columns)
        return estimate


def graph_name(region: int) -> str:
    return f"region{region}"

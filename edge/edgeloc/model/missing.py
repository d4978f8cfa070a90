"""Readings that a scan lacks because nothing was listening. They say nothing about where it was taken."""

import numpy as np

from edgeloc.model.estimate import CUES, Heard, example_scan
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.manifest import Manifest
from edgeloc.model.runtime import Graphs, Signature

GRAPH = "filling"
"""The graph that stands in for missing readings, in a model whose method cannot leave them out."""


class Kinds:
    """Tells which of a model's access points a scan could not have heard, having used only one radio."""

    def __init__(self, manifest: Manifest) -> None:
        self._is_beacon = np.array([name in manifest.beacons for name in manifest.access_points])
        self._wifi, self._beacons = np.flatnonzero(~self._is_beacon), np.flatnonzero(self._is_beacon)

    def missing(self, indices: list[int]) -> list[int]:
        beacons = int(self._is_beacon[indices].sum())
        lacking = self._beacons if not beacons else self._wifi if beacons == len(indices) else None
        return [] if lacking is None else lacking.tolist()

    def are_beacons(self, heard: Heard) -> bool:
        """Whether the scan is a whole Wi-Fi scan, which lacks only beacons."""
        return bool(self._is_beacon[heard.offline].all() and not self._is_beacon[heard.indices].any())


class Filler:
    """Gives an offline receiver the level that it had in the most similar survey scans."""

    def __init__(self, manifest: Manifest, graphs: Graphs) -> None:
        example = example_scan(len(manifest.access_points))
        example.offline = example.indices
        graphs.declare(GRAPH, Signature(graph_inputs(example, takes_offline=True), [(1 + CUES,), (1,), (1,)]))
        self._graphs = graphs

    def fill(self, heard: Heard) -> tuple[Heard, list[float]]:
        """The scan with stand-ins, and the familiarity and the cues of its real readings."""
        assert heard.offline is not None
        judgement, chances, levels = self._graphs[GRAPH].run(graph_inputs(heard, takes_offline=True))
        likely = chances > 0.5
        indices = np.concatenate([heard.indices, heard.offline[likely]])
        return Heard(
            indices, np.concatenate([heard.levels, levels[likely]]), heard.strangers
        ), judgement.tolist()

"""How much a scan looks like the survey, from 0 to 1. A scan from elsewhere scores low.

A model's graphs work it out, together with the cues that ``Estimate`` describes.
"""

import math
from typing import Any

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.model.estimate import CUES, Heard, example_scan
from edgeloc.model.manifest import Manifest
from edgeloc.model.runtime import Graphs, Signature

GRAPH = "familiarity"
"""The graph that judges scans for a method whose own graphs do not."""


_NONE_OFFLINE = np.zeros(0, np.int64)


def graph_inputs(heard: Heard, takes_offline: bool = False) -> dict[str, Any]:
    inputs = {"indices": heard.indices, "levels": heard.levels[:, None]}
    if takes_offline:
        inputs["offline"] = _NONE_OFFLINE if heard.offline is None else heard.offline
    return inputs


class Familiarity:
    def __init__(self, manifest: Manifest, graphs: Graphs) -> None:
        example = graph_inputs(example_scan(len(manifest.access_points)))
        self._graph = graphs.open(GRAPH, Signature(example, [(1 + CUES,)]))

    def judge(self, heard: Heard) -> list[float]:
        """The familiarity, and then the cues."""
        judgement: list[float] = self._graph.run(graph_inputs(heard))[0].tolist()
        return judgement


class Format1Familiarity:
    """A graph of format 1 gives an overlap for dBm and a distance for CSI, and no cues."""

    def __init__(self, manifest: Manifest, graphs: Graphs) -> None:
        self._csi = manifest.signal == "csi"
        example = self._inputs(example_scan(len(manifest.access_points)))
        self._graph = graphs.open(GRAPH, Signature(example, [()]))

    def judge(self, heard: Heard) -> list[float]:
        measure = float(self._graph.run(self._inputs(heard))[0])
        return [0.02 / (0.02 + measure) if self._csi else math.pow(measure, 1.4)]

    def _inputs(self, heard: Heard) -> dict[str, Any]:
        values: Floats = heard.levels
        if not self._csi:
            values = np.maximum(values + 105, 1) / 105
            values /= math.sqrt(values.dot(values))
        return {"indices": heard.indices, "values": values[:, None]}

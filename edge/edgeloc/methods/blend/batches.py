"""Scans in the batches that a region's graph takes: of about the same length, and padded to the longest."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from edgeloc.model.estimate import Heard
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.runtime import EACH, IS_READING

FEWEST_SCANS = 4
"""Fewer are faster one by one."""
_MOST_READINGS = 400
"""In a batch, with its padding. With more, its values no longer fit in the processor's cache."""


def in_batches(scans: Iterable[Heard]) -> Iterator[list[Heard]]:
    """A batch's scans have equally many offline receivers, since those cannot be padded."""
    for _, alike in groupby(
        sorted(scans, key=lambda heard: (_offline(heard), -len(heard.indices))), _offline
    ):
        rest = list(alike)
        while rest:
            size = max(_MOST_READINGS // len(rest[0].indices), 1)
            yield rest[:size]
            del rest[:size]


def batch_inputs(scans: Sequence[Heard], takes_offline: bool) -> dict[str, Any]:
    """The graph for one scan shares the batch's session, and so must be given a scan too."""
    counts = np.array([len(heard.indices) for heard in scans])
    is_reading = np.arange(counts.max()) < counts[:, None]
    indices, levels = np.zeros(is_reading.shape, np.int64), np.zeros(is_reading.shape, np.float32)
    indices[is_reading] = np.concatenate([heard.indices for heard in scans])
    levels[is_reading] = np.concatenate([heard.levels for heard in scans])
    inputs = graph_inputs(Heard(indices[0, :1], levels[0, :1], []), takes_offline)
    inputs[EACH + "indices"], inputs[EACH + "levels"] = indices, levels[:, :, None]
    inputs[IS_READING] = is_reading[:, None].astype(np.float32)
    if takes_offline:
        inputs[EACH + "offline"] = np.array([graph_inputs(heard, True)["offline"] for heard in scans])
    return inputs


def _offline(heard: Heard) -> int:
    return 0 if heard.offline is None else len(heard.offline)

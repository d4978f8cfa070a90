"""Sends a scan to one region of a large site, so that its cost does not grow with the site."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgeloc.model.estimate import Heard
from edgeloc.model.validation import finite_numbers, indices_below, require
from edgeloc.scan import WEAKEST_DBM

WHOLE_LEVELS = np.r_[0, WEAKEST_DBM:0]
"""Each is its own index, counting from the end."""


class Router:
    """Each region is covered by tiles, and the tile whose access points best match the scan wins."""

    def __init__(
        self, tiles: Sequence[Mapping[str, Any]], access_points: int, regions: int, curve: Sequence[float]
    ) -> None:
        """A reading counts as a power of its height above silence. ``curve`` is that silence and power."""
        self.region_of = [int(tile["region"]) for tile in tiles]
        self._is_needed = regions != 1
        if self._is_needed:
            indices_below(self.region_of, regions, "tiles")
        self.weights = np.zeros((access_points, len(tiles)), np.float32)
        for column, tile in enumerate(tiles):
            self.weights[tile["access_points"], column] = tile["weights"]
        require(np.isfinite(self.weights.sum()), "tiles")
        silence, power = finite_numbers(curve, 2, "routing curve")
        self.curve = ((np.maximum(WHOLE_LEVELS - silence, 1) / -silence) ** power).astype(np.float32)

    def route(self, heard: Heard) -> int:
        if not self._is_needed:
            return 0
        curve = self.curve.take(heard.levels.astype(np.intp))
        return self.region_of[int(curve.dot(self.weights.take(heard.indices, 0)).argmax())]

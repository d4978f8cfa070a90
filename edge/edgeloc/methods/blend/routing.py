"""Sends a scan to one region of a large site, so that its cost does not grow with the site."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.model.validation import indices_below, require


class Router:
    """Each region is covered by tiles, and the tile whose access points best match the scan wins."""

    def __init__(self, tiles: Sequence[Mapping[str, Any]], access_points: int, regions: int) -> None:
        self.region_of = [int(tile["region"]) for tile in tiles]
        if regions != 1:
            indices_below(self.region_of, regions, "tiles")
        self.weights = np.zeros((access_points, len(tiles)), np.float32)
        for column, tile in enumerate(tiles):
            self.weights[tile["access_points"], column] = tile["weights"]
        require(np.isfinite(self.weights.sum()), "tiles")

    def route(self, indices: Ints, curve: Floats) -> int:
        return self.region_of[int(curve.dot(self.weights.take(indices, 0)).argmax())]

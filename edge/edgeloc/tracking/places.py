"""What all tracks need to know of a site's places."""

import math

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.model.estimate import Estimate
from edgeloc.site import Places

_LEAST_CERTAINTY = 0.75
"""A method without a belief never says what its second choice was, so its first must lead clearly."""


class Layout:
    def __init__(self, places: Places) -> None:
        self.spaces = places.spaces
        self._index_of = {space: index for index, space in enumerate(places.spaces)}
        # Rooms that were merged after training are listed twice, and count as one.
        self._merged = np.array([self._index_of[space] for space in self.spaces])
        self._space_of = self._merged[places.space]
        located = ~np.isnan(places.position[:, 0])
        self.unlocated = set(self.spaces) - {self.spaces[space] for space in set(places.space[located])}
        self._points = places.position @ (1, 1j)
        points = self._points[located] if located.any() else np.zeros(1, complex)
        spread = float(points.std())
        self.spacing = 4 * spread / math.sqrt(len(points)) if spread else 1.0
        """About the distance between places. It stands in for the radius of an uncalibrated model."""
        low, high = (complex(end(points.real), end(points.imag)) for end in (np.min, np.max))
        margin = complex(self.spacing, self.spacing) / 2
        self.corners = low - margin, high + margin
        """Of a box around all that was surveyed."""

    def chances(self, estimate: Estimate) -> Floats:
        """The chance that a scan gives each space."""
        count = len(self.spaces)
        if estimate.shares:
            return np.asarray(np.bincount(self._merged[estimate.shares[0]], estimate.shares[1], count))
        if belief := estimate.belief:
            return np.asarray(np.bincount(self._space_of[belief.places], belief.probabilities, count))
        certainty = max(estimate.certainty, _LEAST_CERTAINTY)
        chances = np.full(count, (1 - certainty) / (count - 1))
        named = self._index_of.get(estimate.space)
        chances[self._most_like(estimate) if named is None else named] = certainty
        return chances

    def _most_like(self, estimate: Estimate) -> int:
        """A method that chooses each label by itself may put together a space that the site lacks."""
        labels = vars(estimate.space).items()
        shared = np.array([len(labels & vars(space).items()) for space in self.spaces])[self._space_of]
        distances = np.nan_to_num(np.abs(self._points - complex(*estimate.position or (0, 0))), nan=np.inf)
        return int(self._space_of[np.lexsort((distances, -shared))[0]])

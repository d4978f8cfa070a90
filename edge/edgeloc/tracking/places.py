"""Which place a device is at: the forward filter of a hidden Markov model whose states are the places."""

import math

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.model.estimate import Belief, Estimate
from edgeloc.site import Places

_MOST_PLACES = 24
"""How many places a track keeps, and how many a scan may add, so that no cost grows with the site."""
_TEMPER = 0.5
"""The power to which a belief is raised, since scans from one spot share their mistakes."""
_PACE = 0.5
"""The standard deviation of a step, in radii a second."""
_LEAPS = 0.7
"""How often a second the filter allows for a leap to any place. Other floors are reached so, and rooms
without coordinates. It is far more than people leap, so that the past never outweighs a clear scan."""
_PULL = 3.0
"""How strongly the places near the tracked point are favoured."""
_TINY = 1e-13


class Layout:
    """What all tracks need to know of a site's places."""

    def __init__(self, places: Places) -> None:
        self.zones, self.zone_of = places.zones, places.zone
        self.index_of = {zone: index for index, zone in enumerate(places.zones)}
        self.located = ~np.isnan(places.position[:, 0])
        self.unlocated = set(places.zones) - {places.zones[zone] for zone in set(places.zone[self.located])}
        self.points = np.nan_to_num(places.position) @ (1, 1j)
        floors: dict[object, int] = {}
        floor_of = np.array([floors.setdefault((z.building, z.floor), len(floors)) for z in places.zones])
        self.area_of: Ints = np.where(self.located, floor_of[places.zone], len(floors) + places.zone)
        """A device can step between places of one area: a floor, or a zone that has no coordinates."""
        points = self.points[self.located]
        spread = float(points.std()) if len(points) else 0.0
        self.spacing = 4 * spread / math.sqrt(len(points)) if spread else 1.0
        """About the distance between places. It stands in for the radius of an uncalibrated model."""

    def belief_from(self, estimate: Estimate, radius: float) -> Belief:
        """For a method that gives none: its zone has its certainty, spread over the places near its point."""
        nearness: Floats = np.ones(len(self.points))
        if estimate.position is not None:
            nearness = self.nearness(np.arange(len(self.points)), complex(*estimate.position), radius)
        inside = self.zone_of == self.index_of.get(estimate.zone)
        # Such a method never says what its second choice was, and may be certain of any mistake.
        certainty = min(max(estimate.certainty, 0.75), 0.999)
        sums = np.bincount(inside, nearness, 2) + _TINY**2
        chances = nearness * np.where(inside, certainty / sums[1], (1 - certainty) / sums[0])
        return Belief(np.arange(len(chances)), chances / chances.sum())

    def nearness(self, places: Ints, point: complex, radius: float) -> Floats:
        """1 at the point, and falling with the distance. It is 1 for a place without coordinates."""
        distances = np.abs(self.points[places] - point) * self.located[places]
        return np.asarray((1 + (distances / radius) ** 2) ** -_PULL)


class PlaceFilter:
    def __init__(self, layout: Layout, belief: Belief) -> None:
        self._layout = layout
        self._keep(belief.places, belief.probabilities**_TEMPER)

    def update(self, belief: Belief, point: complex | None, radius: float, seconds: float) -> Floats:
        """Takes in a scan's belief and the tracked point, and gives the chance of each zone."""
        layout = self._layout
        likelihood = np.zeros(len(layout.points))
        likelihood[belief.places] = belief.probabilities
        places = np.union1d(self._places, belief.places[_likeliest(belief.probabilities)])
        chances = self._predict(places, radius, seconds) * (likelihood[places] + _TINY) ** _TEMPER
        if point is not None:
            located, nearness = layout.located[places], layout.nearness(places, point, radius)
            # The point tells places with coordinates apart, and says nothing for or against the others.
            mean = chances.dot(nearness * located) / (chances.dot(located) + _TINY**2)
            chances *= np.where(located, nearness, mean) + _TINY**2
        self._keep(places, chances)
        return np.asarray(np.bincount(layout.zone_of[places], chances / chances.sum(), len(layout.zones)))

    def _predict(self, places: Ints, radius: float, seconds: float) -> Floats:
        """The chance of each of ``places`` before the scan is looked at."""
        points, area_of = self._layout.points, self._layout.area_of
        distances = np.abs(points[self._places, None] - points[places]) / (_PACE * radius * seconds)
        steps = np.exp(-0.5 * distances**2) * (area_of[self._places, None] == area_of[places])
        leap = -math.expm1(-_LEAPS * seconds)
        stepped: Floats = (self._chances / steps.sum(axis=1)) @ steps
        return (1 - leap) * stepped + leap / len(points)

    def _keep(self, places: Ints, chances: Floats) -> None:
        kept = _likeliest(chances)
        self._places, self._chances = places[kept], chances[kept] / chances[kept].sum()


def _likeliest(chances: Floats) -> Ints:
    return chances.argpartition(-min(_MOST_PLACES, len(chances)))[-_MOST_PLACES:]

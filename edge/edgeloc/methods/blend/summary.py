"""The few numbers in which a region's graph sums its pools up, and the estimate that they make."""

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.methods.blend.region import Region
from edgeloc.model.estimate import CUES, Estimate

MOMENTS = 4
TINY = 1e-30


class Summary:
    """For each pool, the zones' shares and the floors' moments. After both, the familiarity and the cues."""

    def __init__(self, region: Region) -> None:
        self._region, self._zones = region, region.zones
        floors = [(zone.building, zone.floor) for zone in region.zones]
        numbers = {floor: number for number, floor in enumerate(dict.fromkeys(floors))}
        self._floor_of = [numbers[floor] for floor in floors]
        self._first_zones = [floors.index(floor) for floor in numbers]
        # Moments are about a building's middle, since float32 would lose a small spread far from the origin.
        weights = (region.relevance(zone, 1.0) for zone in self._first_zones)
        self._middles = [complex(each.dot(region.points) / (each.sum() + TINY)) for each in weights]
        self._width = len(self._zones) + MOMENTS * len(numbers)
        self.length = 2 * self._width + 1 + CUES

    def table(self, other_floors: float) -> Floats:
        """What each column adds to a pool's numbers."""
        region = self._region
        parts = [region.zone_of == zone for zone in range(len(self._zones))]
        for zone, middle in zip(self._first_zones, self._middles, strict=True):
            points = region.points - middle
            moments = (1, points.real, points.imag, np.abs(points) ** 2)
            parts += [region.relevance(zone, other_floors) * moment for moment in moments]
        return np.column_stack(parts)

    def moments_at(self, zone: int) -> tuple[int, int, complex]:
        """Where each pool's moments for a zone begin, and the point that they are about."""
        floor = self._floor_of[zone]
        start = len(self._zones) + MOMENTS * floor
        return start, start + self._width, self._middles[floor]

    def read(self, numbers: list[float]) -> Estimate:
        shares = numbers[: len(self._zones)]
        share = max(shares)
        zone = shares.index(share)
        vote, product, middle = self.moments_at(zone)
        position, spread = None, 0.0
        if self._region.has_position[zone] and numbers[vote] > TINY:
            # The second pool may all but rule out the building that the first chose.
            start = product if numbers[product] > TINY else vote
            total, x, y, square = numbers[start : start + MOMENTS]
            x, y = x / total, y / total
            votes, vote_x, vote_y, vote_square = numbers[vote : vote + MOMENTS]
            scatter = square / total - x * x - y * y
            vote_scatter = (vote_square - 2 * (vote_x * x + vote_y * y)) / votes + x * x + y * y
            position, spread = (middle.real + x, middle.imag + y), abs(scatter * vote_scatter) ** 0.25
        certainty = share if share < 1 else 1.0
        return Estimate(self._zones[zone], position, spread, certainty, numbers[-1 - CUES], numbers[-CUES:])

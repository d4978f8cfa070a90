"""The few numbers in which a region's graph sums its pools up, and the estimate that they make."""

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.methods.blend.region import Region
from edgeloc.model.estimate import CUES, Estimate

MOMENTS = 4
TINY = 1e-30


class Summary:
    """For each pool, the spaces' shares and the floors' moments. After both, the familiarity and the cues."""

    def __init__(self, region: Region) -> None:
        self._region, self._spaces = region, region.spaces
        floors = [(space.building, space.floor) for space in region.spaces]
        numbers = {floor: number for number, floor in enumerate(dict.fromkeys(floors))}
        self._first_spaces = [floors.index(floor) for floor in numbers]
        self.starts = [len(floors) + MOMENTS * numbers[floor] for floor in floors]
        """For each space, where the moments of its floor begin among a pool's numbers."""
        self.width = len(floors) + MOMENTS * len(numbers)
        """How many numbers each pool has."""
        self.length = 2 * self.width + 1 + CUES

    def table(self, other_floors: float) -> Floats:
        """What each column adds to a pool's numbers."""
        region = self._region
        shares = region.space_of[:, None] == np.arange(len(self._spaces))
        moments = [
            region.relevance(space, other_floors)[:, None] * region.moments for space in self._first_spaces
        ]
        return np.hstack([shares, *moments])

    def read(self, numbers: list[float]) -> Estimate:
        shares = numbers[: len(self._spaces)]
        share = max(shares)
        space = shares.index(share)
        vote = self.starts[space]
        position, spread = None, 0.0
        if self._region.has_position[space] and numbers[vote] > TINY:
            # The second pool may all but rule out the building that the first chose.
            product = vote + self.width if numbers[vote + self.width] > TINY else vote
            total, x, y, square = numbers[product : product + MOMENTS]
            x, y = x / total, y / total
            votes, vote_x, vote_y, vote_square = numbers[vote : vote + MOMENTS]
            scatter = square / total - x * x - y * y
            vote_scatter = (vote_square - 2 * (vote_x * x + vote_y * y)) / votes + x * x + y * y
            position, spread = (x, y), abs(scatter * vote_scatter) ** 0.25
        certainty = share if share < 1 else 1.0
        familiarity, cues, by_space = numbers[-1 - CUES], numbers[-CUES:], (self._region.present, shares)
        return Estimate(self._spaces[space], position, spread, certainty, familiarity, cues, None, by_space)

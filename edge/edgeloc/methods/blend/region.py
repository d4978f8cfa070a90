"""The places that one graph of ``blend`` scores, with the tables that fusion needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.model.estimate import Belief
from edgeloc.model.validation import indices_below
from edgeloc.site import Places


class Region:
    """A graph's scores have a column for each place, and then one for each midpoint between two places."""

    def __init__(self, places: Places, members: Ints, midpoints: Sequence[int] = ()) -> None:
        """``members`` are positions in ``places``, and ``midpoints`` pairs of positions in ``members``."""
        self._members = members
        pairs = indices_below(midpoints, len(members), "midpoints") if len(midpoints) else np.zeros(0, int)
        self._ends = column_ends(len(members), pairs.reshape(-1, 2))
        position = places.position[members][self._ends].mean(axis=0)
        self.present, self.space_of = np.unique(places.space[members][self._ends[0]], return_inverse=True)
        self.spaces = [places.spaces[space] for space in self.present]
        self.located = ~np.isnan(position[:, 0])
        self.has_position: list[bool] = (np.bincount(self.space_of, self.located) > 0).tolist()
        self.prior = None if all(self.has_position) else 1 / np.bincount(self.space_of)[self.space_of]
        """Without coordinates, a space's places are clusters of its scans. More must not weigh more."""
        x, y = np.nan_to_num(position).T
        self.points = x + 1j * y
        self.moments = np.column_stack([np.ones_like(x), x, y, x * x + y * y])
        self._by_floor: dict[tuple[object, object, float], Floats] = {}

    def space_shares(self, vote: Floats) -> Floats:
        shares: Any = np.bincount(self.space_of, vote)  # numpy's stubs do not know that weights make it float
        return np.asarray(shares)

    def belief(self, pools: Floats, columns: Ints | None = None) -> Belief:
        """The first pool as the chances of places. A midpoint's goes to the places at its two ends."""
        ends = self._ends if columns is None else self._ends.take(columns[0], axis=1)
        first, second = (np.bincount(end, pools[0], len(self._members)) for end in ends)
        return Belief(self._members, (first + second) / 2)

    def relevance(self, space: int, other_floors: float) -> Floats:
        """How much each column says about a position in ``space``."""
        chosen = self.spaces[space]
        key = (chosen.building, chosen.floor, other_floors)
        if key not in self._by_floor:
            weights = [
                (other.building == chosen.building) * (1.0 if other.floor == chosen.floor else other_floors)
                for other in self.spaces
            ]
            self._by_floor[key] = np.array(weights)[self.space_of] * self.located
        return self._by_floor[key]


def read_regions(places: Places, members: Sequence[Any], midpoints: Sequence[Any]) -> list[Region]:
    """From the manifest's lists, which have an item for each region."""
    return [
        Region(places, indices_below(some, len(places), "regions"), pairs)
        for some, pairs in zip(members, midpoints, strict=True)
    ]


def column_ends(places: int, midpoints: Ints) -> Ints:
    """Two rows, which give the two places that each column lies between. A place lies between itself."""
    return np.hstack([np.tile(np.arange(places), (2, 1)), midpoints.T])

"""Gives survey scans the new access points, from the recent scans that sound most like them.

The labels stay the survey's own. If guessed labels taught further guesses, their errors would add up.
"""

from dataclasses import dataclass

import numpy as np

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.health.rules import has_appeared
from edgeloc_train.survey import Survey
from edgeloc_train.updating.cells import find_cells
from edgeloc_train.updating.kriging import Whereabouts, krige
from edgeloc_train.updating.stream import Placing, Stream

_NEIGHBOURS = 5
_MOST_DONORS = 600
_DOUBT, _LUCK = 4.0, 0.2
"""Donors from a time that has less in common with the survey are less surely placed, and are the first to be
left out. Among those that are about as sure, luck decides."""
_UNRELATED = 0.55
_SPARE_MISSES = 3
"""An access point counts as on the air until this many scans in its reach have missed it."""
_FEW_VISITS = 0.25
_SCANS_PER_SPOT = 8
"""A cell of a sparse survey may be wider than an access point's reach, so these smaller ones judge it."""


@dataclass(frozen=True, eq=False)
class Offer:
    """A new access point, and the scans that could pass it on."""

    access_point: int
    donors: Ints
    """Recent scans."""
    borrowers: Ints
    """The survey scans that may be in its reach."""
    uncovered: float
    """The share of its reach that lies where the recent scans hardly went."""
    anchored: float
    """How much of the scans could be compared with the survey, at the best time when it was heard."""


class Lender:
    def __init__(self, survey: Survey, stream: Stream, placing: Placing, rng: np.random.Generator) -> None:
        self._stream, self._placing, self._rng = stream, placing, rng
        self._cell_of, nearest = find_cells(survey), placing.in_survey.index[:, 0]
        self._located, self._spot = self._cell_of[nearest], find_cells(survey, _SCANS_PER_SPOT)[nearest]
        self._surveyed = Whereabouts.of(survey)
        self._recent = self._surveyed.among(placing.in_survey.index, placing.shared)

    def offer(self, access_point: int, since: int = 0) -> Offer | None:
        """None unless it has appeared. Scans before ``since`` do not count."""
        placing, hearers = self._placing, self._stream.hearers(access_point)[0]
        hearers = hearers[placing.placed[hearers] & (hearers >= since)]
        if not len(hearers):
            return None
        alive, spots = self._on_the_air(hearers), int(self._spot.max()) + 1
        alive[:since] = False
        if not has_appeared(*(np.bincount(self._spot[scans], minlength=spots) for scans in (hearers, alive))):
            return None
        near, hears = placing.in_stream, np.isin(np.arange(len(alive)), hearers)
        rows = np.flatnonzero(hears[near.index].any(axis=1))
        related = alive[near.index[rows]] & (near.distance[rows] < _UNRELATED)
        related &= np.cumsum(related, axis=1) <= _NEIGHBOURS
        chance = (related & hears[near.index[rows]]).sum(axis=1) / np.maximum(related.sum(axis=1), 1)
        if not chance.any():
            return None
        donors = np.union1d(near.index[rows][related], hearers)
        anchored = float(np.quantile(placing.known[hearers], 0.9))
        return Offer(access_point, donors, rows, self._uncovered(rows, chance, alive), anchored)

    def lend(self, offer: Offer) -> tuple[Ints, Floats]:
        """The survey scans that hear it, and their levels."""
        level_of = np.full(len(self._located), np.nan)
        hearers, levels = self._stream.hearers(offer.access_point)
        level_of[hearers] = levels
        doubt = _DOUBT * np.maximum(1 - self._placing.known[offer.donors] / offer.anchored, 0) ** 2
        best = np.argsort(doubt + _LUCK * self._rng.random(len(doubt)))[:_MOST_DONORS]
        donors, borrowers = offer.donors[best], self._surveyed.take(offer.borrowers)
        levels = krige(self._recent.take(donors), level_of[donors], doubt[best], borrowers, self._rng)
        return offer.borrowers[~np.isnan(levels)], levels[~np.isnan(levels)]

    def _on_the_air(self, hearers: Ints) -> Mask:
        """The placed scans of the time when an access point could be heard, wherever they were taken."""
        in_reach = np.flatnonzero(self._placing.placed & np.isin(self._located, self._located[hearers]))
        before, after = in_reach[in_reach < hearers[0]], in_reach[in_reach > hearers[-1]]
        start = before[-_SPARE_MISSES] + 1 if len(before) >= _SPARE_MISSES else 0
        end = after[_SPARE_MISSES - 1] if len(after) >= _SPARE_MISSES else len(self._located)
        alive = np.zeros(len(self._located), bool)
        alive[start:end] = self._placing.placed[start:end]
        return alive

    def _uncovered(self, rows: Ints, chance: Floats, alive: Mask) -> float:
        """A cell is covered if it had a fair part of its share of the recent scans."""
        sizes = np.bincount(self._cell_of)
        reach = np.bincount(self._cell_of[rows], chance, minlength=len(sizes)) / sizes
        visits = np.bincount(self._located[alive], minlength=len(sizes))
        return float(np.average(visits < _FEW_VISITS * np.average(visits, weights=reach), weights=reach))

"""Estimates how an access point sounds in scans that could not hear it, from the scans that could.

Two scans are alike as far as they are near each other, in one zone, and hear the other access points alike.
A mean of the nearest scans would flatten the levels, and most where such scans are few. Kriging does not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from edgeloc.arrays import Floats, Ints
from edgeloc.model.areas import strength
from edgeloc_train.survey import Survey
from edgeloc_train.survey.places import number
from edgeloc_train.survey.tables import with_values

_LENGTH = 4.0
"""Levels are related over this many times the radius of the region that the donors cover."""
_OTHER_ZONE, _OTHER_SOUND = 0.15, 0.3
"""The weights of a difference in zone and of one in sound, beside a distance in such lengths."""
_CURVE = 1.5
"""Strengths are compared at this power, so that the loud ones count most."""
_NOISE = 0.1
_LEAST_CHANCE, _SURE_CHANCE = 0.2, 0.8
"""Below the first, a scan never hears the access point, and above the second it always does."""
_CHUNK = 4000


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """Where some scans were taken, and what they heard of the access points that all of them could."""

    position: Floats
    """0, 0 where a scan has none."""
    zone: sparse.csr_array
    """Scans by zones. A scan without a label may lie partly in several."""
    readings: sparse.csr_array

    @classmethod
    def of(cls, survey: Survey) -> "Whereabouts":
        rooms = np.where(survey.located, np.array(None), survey.room)
        zone_of = number(zip(survey.building, survey.floor, rooms, strict=True))
        zone = sparse.csr_array((np.ones(len(survey), np.float32), (np.arange(len(survey)), zone_of)))
        return cls(np.nan_to_num(survey.position), zone, survey.readings)

    def among(self, nearest: Ints, readings: sparse.csr_array) -> "Whereabouts":
        """Of other scans, which have these readings and lie amid their ``nearest`` of these scans."""
        zone = sum((self.zone[rows] for rows in nearest.T[1:]), self.zone[nearest[:, 0]])
        return Whereabouts(self.position[nearest].mean(axis=1), zone / nearest.shape[1], readings)

    def take(self, rows: Ints | slice) -> "Whereabouts":
        return Whereabouts(self.position[rows], self.zone[rows], self.readings[rows])


def krige(
    donors: Whereabouts, levels: Floats, doubt: Floats, wanted: Whereabouts, rng: np.random.Generator
) -> Floats:
    """From the donors' levels of one access point, the ``wanted`` scans'. NaN stands for not heard.

    ``doubt`` is each donor's own noise, as a share of the levels' variance over the site.
    """
    covariance, heard = _Covariance(donors), ~np.isnan(levels)
    values = np.column_stack([heard, np.where(heard, strength(levels), 0)])
    weights = np.linalg.solve(covariance.to(donors) + np.diag(_NOISE + doubt), values)
    parts = (wanted.take(slice(at, at + _CHUNK)) for at in range(0, len(wanted.position), _CHUNK))
    chance, total = np.vstack([covariance.to(part) @ weights for part in parts]).T
    strengths = np.maximum(total / np.clip(chance, _LEAST_CHANCE, 1), 1)
    return np.where(rng.uniform(_LEAST_CHANCE, _SURE_CHANCE, len(chance)) < chance, strengths - 100, np.nan)


class _Covariance:
    """An exponential kernel."""

    def __init__(self, donors: Whereabouts) -> None:
        self._centre = donors.position.mean(axis=0)
        radius = float(np.sqrt(donors.position.var(axis=0).sum()))
        self._length = np.inf if np.isclose(radius, 0) else _LENGTH * radius
        self._zones, self._columns = np.unique(donors.zone.indices), np.unique(donors.readings.indices)
        self._donors = self._features(donors)

    def to(self, scans: Whereabouts) -> Floats:
        """Scans by donors."""
        total = np.zeros((len(scans.position), len(self._donors[0])), np.float32)
        for ours, theirs in zip(self._features(scans), self._donors, strict=True):
            squares = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
            total -= np.sqrt(np.maximum(squares, 0))
        return np.exp(total)

    def _features(self, scans: Whereabouts) -> list[Floats]:
        sound = with_values(scans.readings, strength(scans.readings.data) ** _CURVE)
        loudness = sound[:, self._columns].toarray()
        loudness /= np.maximum(np.linalg.norm(loudness, axis=1, keepdims=True), 1)
        position = (scans.position - self._centre) / self._length
        features = (position, _OTHER_ZONE * scans.zone[:, self._zones].toarray(), _OTHER_SOUND * loudness)
        return [feature.astype(np.float32) for feature in features]

"""How much stronger or weaker a tag is than the surveyor's, learned from its own scans."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.errors import ModelError
from edgeloc.model.areas import MOST_ENTRIES, Areas
from edgeloc.model.manifest import Manifest
from edgeloc.model.validation import refusing_damage
from edgeloc.scan import WEAKEST_DBM, Scan

_OFFSETS = np.arange(-24.0, 25.0, 2.0, dtype=np.float32)
"""The powers that are weighed against each other, in dB above that of the surveyor's tag."""
_LOG_PRIOR = 1.3 * (_OFFSETS == 0)
"""The surveyor's own power is likelier than any one other, so a few dB of evidence change nothing."""
_SCATTER_DB = 5.0
"""The standard deviation of one level around its area's mean."""
_SHARED_DB = 2.5
"""The standard deviation of what a spot adds to all the levels of a scan alike."""
_STRAY = 1e-3
"""The likelihood of a scan from no surveyed area, as a share of that of a usual fit."""
_NO_FIT = -50.0
"""A log-likelihood that counts for nothing beside that of a stray scan."""
_SILENCE_DBM = -100.0
"""The level of a receiver that an area does not list."""
_FAINT_DBM = -90.0
"""A tag that no receiver hears better may have left. Its scan teaches nothing, and is taken as it is."""
_LOSSY_DB = 7.0
"""Within this much of a receiver's limit, the fainter packets are lost."""
_LESSON_SECONDS = 3.0
"""Scans that are closer in time share their noise, so only one of them is learned from."""
_LATER_LESSON_SECONDS = 20.0
"""Once the evidence from near a receiver is complete, it is renewed only this often."""
_ENOUGH_LESSONS = 5
"""With fewer scans than this, the evidence from near one receiver counts for less."""
_MOST_LESSONS = 15
"""The evidence from near one receiver is a running mean over at most this many scans."""
_MOST_RECEIVERS = 8
"""Evidence is kept from near this many receivers, which bounds a tag's memory."""


class CoarseMap:
    """Each receiver's mean level in each area of the survey, from the manifest's baseline."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.rows = {name: row for row, name in enumerate(manifest.access_points)}

    def can_judge(self, scan: Scan) -> bool:
        """The areas of a large Wi-Fi site are too coarse, and its scans have readings enough without."""
        return (scan.window is not None or len(self.rows) <= MOST_ENTRIES) and self._levels is not None

    def log_likelihoods(self, readings: Mapping[str, float]) -> Floats:
        """How well known receivers' levels fit the survey with each offset, in whichever area."""
        assert self._levels is not None
        count, usual = len(readings), self._levels.take([self.rows[name] for name in readings], 0)
        gaps = np.array([*readings.values()], np.float32)[:, None] - usual
        mean = np.add.reduce(gaps) / count
        gaps -= mean
        # Even in the right area, each level but one is expected to add 1 to the misfit.
        misfit = np.maximum(np.add.reduce(gaps * gaps) / _SCATTER_DB**2 - (count - 1), 0.0)
        variance = _SHARED_DB**2 + _SCATTER_DB**2 / count
        logs = np.square(mean - _OFFSETS[:, None]) * (-0.5 / variance) - 0.5 * misfit
        # The exponential is slow where it underflows.
        return np.asarray(np.log(np.add.reduce(np.exp(np.maximum(logs, _NO_FIT)), 1) + _STRAY))

    @cached_property
    def _levels(self) -> Floats | None:
        """None for CSI, which has no baseline, and for a damaged one, which ``edgeloc health`` reports."""
        try:
            with refusing_damage():
                areas = Areas.from_json(self._manifest.baseline)
                table = np.full((len(self.rows), len(areas.spaces)), _SILENCE_DBM, np.float32)
                levels = areas.strength + _SILENCE_DBM if areas.level is None else areas.level
                table[areas.access_point, areas.area] = levels
        except ModelError:
            return None
        return table


class Gain(NamedTuple):
    """What a tag's scans are corrected for."""

    offset: float
    """How many dB stronger the tag is than the surveyor's."""
    lossy_dbm: float
    """Under this level, the receivers lose the tag's fainter packets."""

    def corrected(self, scan: Scan) -> Scan:
        """A checked scan as the surveyor's tag would have given it."""
        if max(scan.readings.values(), default=WEAKEST_DBM) < _FAINT_DBM:
            return scan
        return scan.with_readings(self.levels(scan.readings))

    def levels(self, readings: Mapping[str, float]) -> dict[str, float]:
        """A weak tag's level is raised less near the limit, where lost packets have raised it already."""
        offset, lossy = self
        levels = {}
        for name, dbm in readings.items():
            level = dbm + (max(-offset - (lossy - dbm), 0.0) if offset < 0 and dbm < lossy else -offset)
            levels[name] = level if WEAKEST_DBM <= level <= 0 else min(max(level, WEAKEST_DBM), 0.0)
        return levels


class Power:
    """One tag's offset: the likeliest one, given its scans from near each receiver.

    A parked tag repeats the quirks of one spot. So the scans in which one receiver is the loudest count as
    one scan together, however many they are.
    """

    __slots__ = ("_faintest", "_known_lessons", "_means", "_rows", "_wait", "_weights", "gain", "offset")

    def __init__(self) -> None:
        self.offset = 0.0
        self.gain: Gain | None = None
        """None while the tag seems as strong as the surveyor's."""
        self._rows: dict[str, tuple[int, int]] = {}
        """By the loudest receiver, its row of evidence and the number of scans there. The newest is last."""
        self._faintest = _FAINT_DBM
        """The faintest level so far, which stands for the receivers' limit."""
        self._wait = 0.0
        self._known_lessons = 0

    def learn(self, scan: Scan, is_known: bool, seconds: float, coarse_map: CoarseMap) -> None:
        """Take in a scan as it was heard. ``is_known`` says whether, corrected, it looked like the site."""
        self._wait -= seconds
        # A new tag may be unknown because of its power. One that has fitted the site is now elsewhere.
        is_elsewhere = not is_known and self._known_lessons >= _ENOUGH_LESSONS
        if self._wait > 0 or is_elsewhere or not coarse_map.can_judge(scan):
            return
        heard = {name: dbm for name, dbm in scan.readings.items() if name in coarse_map.rows}
        if len(heard) < 2 or max(heard.values()) < _FAINT_DBM:
            return
        self._known_lessons += is_known
        self._faintest = min(self._faintest, *heard.values())
        lossy = self._faintest + _LOSSY_DB
        loudest = max(heard, key=heard.__getitem__)
        if self.offset:
            heard = {name: dbm + self.offset for name, dbm in Gain(self.offset, lossy).levels(heard).items()}
        self._weigh(loudest, coarse_map.log_likelihoods(heard))
        self.gain = Gain(self.offset, lossy) if self.offset else None

    def _weigh(self, loudest: str, news: Floats) -> None:
        if not self._rows:
            # All the room is taken at once, so that a gateway's memory does not creep up as its tags move.
            self._means, self._weights = np.zeros((_MOST_RECEIVERS, len(_OFFSETS))), np.zeros(_MOST_RECEIVERS)
        if loudest in self._rows:
            row, count = self._rows.pop(loudest)
        elif len(self._rows) < _MOST_RECEIVERS:
            row, count = len(self._rows), 0
        else:
            row, count = self._rows.pop(next(iter(self._rows)))[0], 0
        count = min(count + 1, _MOST_LESSONS)
        self._rows[loudest] = row, count
        mean = self._means[row]
        mean += (news - mean) / count
        self._weights[row] = min(count / _ENOUGH_LESSONS, 1.0)
        self._wait = _LESSON_SECONDS if count < _MOST_LESSONS else _LATER_LESSON_SECONDS
        self.offset = _OFFSETS.item((self._weights.dot(self._means) + _LOG_PRIOR).argmax())

"""The unlabelled scans, as a table of bounded size, and what each sounds like in the survey."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.health.rules import LATEST_SCANS, LEAST_ANCHORS, LEAST_EVIDENCE
from edgeloc.scan import Scan
from edgeloc.site import Space
from edgeloc_train.readers.merge import merge
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.places import number
from edgeloc_train.survey.tables import only, with_values
from edgeloc_train.updating.matching import Nearest, distances, match, side_by_side

_MOST_SCANS = 12_000
_MOST_READINGS = 800_000
_MOST_PERIODS = 40
_LEAST_PERIOD = 100
"""A period has at least this many scans."""
_NEAREST = 4
_LEAST_KNOWN = 0.25
"""The share of a scan's loudness that the survey's access points must give for it to be placed."""
_PENALTY = 0.35
"""What is added to a donor's distance if it was placed far away, and again if little of it is known."""
_FAR = 4.0
"""A donor was placed far away at this many times the usual spread of a scan's nearest survey scans."""
_PROBES = 300
_COPY = 1e-3
"""Scans nearer than this distance are copies of each other."""
_UNLIKE = (0.15, 0.45)
"""The bounds of ``unlike_limit``, on the distances' scale from 0 to 1."""


def sample_stream(scans: Iterable[Scan]) -> tuple[list[Scan], int]:
    """An even sample of the scans that are neither empty nor repeats, in order, and how many were read."""
    kept: list[Scan] = []
    lately: deque[int] = deque(maxlen=64)
    read = different = readings = 0
    step = 1
    for scan in scans:
        read += 1
        if not scan.readings or (fingerprint := scan.readings_hash()) in lately:
            continue
        lately.append(fingerprint)
        if different % step == 0:
            kept.append(scan)
            readings += len(scan.readings)
        different += 1
        if len(kept) > _MOST_SCANS or readings > _MOST_READINGS:
            kept, step = kept[::2], 2 * step
            readings = sum(len(scan.readings) for scan in kept)
    return kept, read


def align(survey: ScanTable, scans: list[Scan]) -> tuple[ScanTable, ScanTable]:
    """The survey and the scans, oldest first, over the same access points."""
    recent = ScanTable.of(scans, [Space()] * len(scans))
    known = np.isin(recent.access_points, survey.access_points)
    recent = recent.keep_access_points(known | (recent.times_heard() >= LEAST_EVIDENCE))
    both = merge([survey, recent])
    recent = both.take(np.arange(len(survey), len(both)))
    survey = replace(survey, access_points=both.access_points, readings=both.readings[: len(survey)])
    if not np.isnan(recent.time).any():
        # Files from several gateways need sorting, and a wrong clock must not: the survey fades with age.
        share = known_share(recent.readings, survey.times_heard() > 0)
        by_time, age = np.argsort(recent.time, kind="stable"), np.arange(len(recent))
        if share[by_time] @ age < share @ age:
            recent = recent.take(by_time)
    return survey, recent


def known_share(readings: sparse.csr_array, known: Mask) -> Floats:
    """For each scan, how much of its loudness comes from the ``known`` access points."""
    loudness = with_values(readings, np.maximum(readings.data + 100, 1))
    share: Floats = (loudness @ known) / np.maximum(loudness.sum(axis=1), 1)
    return share


@dataclass(frozen=True, eq=False)
class Stream:
    readings: sparse.csr_array
    """The recent scans, oldest first."""

    @cached_property
    def by_access_point(self) -> sparse.csc_array:
        return self.readings.tocsc()

    def hearers(self, access_point: int) -> tuple[Ints, Floats]:
        """The scans that heard it, in order, and its levels."""
        table = self.by_access_point
        span = slice(table.indptr[access_point], table.indptr[access_point + 1])
        return table.indices[span], table.data[span]

    @cached_property
    def heard_between(self) -> tuple[Ints, Ints]:
        """For each access point, the first and the last scan that heard it; both -1 if none did."""
        table = self.by_access_point
        rows, heard = np.r_[table.indices, -1], np.diff(table.indptr) > 0
        return np.where(heard, rows[table.indptr[:-1]], -1), np.where(heard, rows[table.indptr[1:] - 1], -1)


@dataclass(frozen=True, eq=False)
class Placing:
    """The stream and the survey, matched on the access points that they share."""

    in_survey: Nearest
    """For each recent scan, the nearest survey scans."""
    in_stream: Nearest
    """For each survey scan, the nearest recent scans of every period, all in one ranking."""
    placed: Mask
    """Which recent scans sound like a surveyed place."""
    known: Floats
    """For each recent scan, the share of its loudness that could be compared."""


def unlike_limit(survey: ScanTable) -> float:
    """Scans that are usually farther than this from the survey come from somewhere else, such as the garden.

    It follows from how far the survey's own scans are from the nearest that was taken at another point.
    """
    rows = np.arange(len(survey))[:: 1 + len(survey) // _PROBES]
    point = np.unique(np.nan_to_num(survey.position), axis=0, return_inverse=True)[1].ravel()
    point = np.where(survey.located, point, -1 - np.arange(len(survey)))
    nearest = np.ones(len(rows))
    for part, distance in distances(survey.readings, survey.readings[rows]):
        distance[(point[part, None] == point[rows]) | (distance < _COPY)] = 1
        nearest = np.minimum(nearest, distance.min(axis=0))
    usual, far = np.quantile(nearest, [0.5, 0.9])
    return float(np.clip(max(2 * usual, 1.3 * far), *_UNLIKE))


def place(survey: ScanTable, stream: Stream, anchors: Mask, unlike: float) -> Placing:
    """Matches a period at a time, so that an access point that was off then does not count as silent."""
    count = stream.readings.shape[0]
    known = known_share(stream.readings, anchors)
    shared = only(stream.readings, anchors)
    placed = (known >= _LEAST_KNOWN) & (np.diff(shared.indptr) >= LEAST_ANCHORS)
    shape = (count, min(_NEAREST, len(survey)))
    in_survey = Nearest(np.zeros(shape, np.int64), np.ones(shape))
    in_stream = [Nearest(np.zeros((len(survey), 1), np.int64), np.full((len(survey), 1), np.inf))]
    first, last = stream.heard_between
    for rows in _periods(stream.readings):
        alive, rows = anchors & (first <= rows[-1]) & (last >= rows[0]), rows[placed[rows]]
        if len(rows):
            forth, back = match(only(survey.readings, alive), shared[rows], _NEAREST)
            in_survey.index[rows], in_survey.distance[rows] = back.index, back.distance
            distance = back.distance[:, 0]
            placed[rows] = distance < unlike * (2 if np.median(distance) < unlike else 0)
            in_stream.append(Nearest(rows[forth.index], forth.distance))
    ranking = side_by_side(in_stream)
    distance = np.where(placed[ranking.index], ranking.distance, np.inf)
    # One pair of scans may be near by chance: more so with few access points to compare, and less so if
    # the recent scan's other neighbours in the survey agree.
    penalty = 1 - known[ranking.index] + _remoteness(survey, in_survey.index, placed, ranking.index)
    order = np.argsort(distance + _PENALTY * penalty, axis=1, kind="stable")
    ranking = Nearest(np.take_along_axis(ranking.index, order, 1), np.take_along_axis(distance, order, 1))
    return Placing(in_survey, ranking, placed, known)


def _periods(readings: sparse.csr_array) -> list[Ints]:
    """The latest scans get short periods, so that a fresh change is not mixed with the time before it.

    Not so on a large site. An access point is heard so seldom there that it would seem to be off in them.
    """
    count, latest = readings.shape[0], max(LATEST_SCANS)
    heard_in_a_period = _LEAST_PERIOD * readings.nnz / count / max(len(np.unique(readings.indices)), 1)
    is_split = count > 2 * latest and heard_in_a_period >= LEAST_EVIDENCE
    parts = np.split(np.arange(count), [count - latest] if is_split else [])
    return [
        period
        for rows in parts
        for period in np.array_split(rows, np.clip(len(rows) // _LEAST_PERIOD, 1, _MOST_PERIODS))
    ]


def _remoteness(survey: ScanTable, nearest: Ints, placed: Mask, donors: Ints) -> Floats:
    """From 0 to 1: how far each survey scan is, by its labels, from where each of its donors was placed."""
    rooms = np.where(survey.located, np.array(None), survey.room)
    space_of = number(zip(survey.building, survey.floor, rooms, strict=True))
    point = np.nan_to_num(survey.position) @ (1, 1j)
    spread = np.abs(point[nearest] - point[nearest[:, :1]])[placed]
    far = max(_FAR * float(spread.mean()) if placed.any() else 0, 1e-9)
    total = np.zeros(donors.shape)
    for near in nearest.T:
        apart = np.minimum(np.abs(point[near[donors]] - point[:, None]) / far, 1)
        total += np.where(space_of[near[donors]] == space_of[:, None], apart, 1)
    return total / len(nearest.T)

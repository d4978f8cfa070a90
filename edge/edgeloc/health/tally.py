"""Counts what recent scans heard, area by area, so that a scan speaks only of the access points around it."""

from collections import Counter, defaultdict, deque

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.health.moves import Moves
from edgeloc.health.rules import LATELY_DECAY, LATEST_SCANS, LEAST_SCANS, has_appeared, least_expected_level
from edgeloc.model.areas import MOST_ENTRIES, Areas, strength
from edgeloc.scan import Scan

_LEAST_OVERLAP = 0.25
_MOST_SIGHTINGS = 100_000


class Tally:
    def __init__(self, names: tuple[str, ...], areas: Areas) -> None:
        self.names, self.areas = names, areas
        self.scans = self.repeats = self.empty = 0
        self.visits, self.readings = np.zeros((2, len(areas.spaces)), np.int64)
        """For each area, its scans and their readings."""
        self.expected, self.met = np.zeros((2, len(areas.area)), np.int64)
        """For each of the areas' entries, how many scans should have heard it, and how many of them did."""
        self.silence = np.zeros(len(names), np.int64)
        """For each access point, how often it was expected since it was last heard."""
        self.lately = np.zeros(len(names))
        """For each access point, a moving average of whether the scans that expected it heard it."""
        self.heard = np.zeros(len(names), bool)
        self.offline = np.zeros(len(names), np.int64)
        """For each receiver, how many scans say that it was not listening."""
        self.moves = Moves(areas, len(names))
        self._index = {name: index for index, name in enumerate(names)}
        self._weights = areas.weights()
        self._starts = np.searchsorted(areas.area, np.arange(len(areas.spaces) + 1))
        by_access_point = np.argsort(areas.access_point, kind="stable")
        sizes = np.bincount(areas.access_point, minlength=len(names))
        self._entries_of = np.split(by_access_point, np.cumsum(sizes)[:-1])
        self._recent: deque[int] = deque(maxlen=64)
        self._sightings: Counter[tuple[str, int]] = Counter()
        """How many scans of an area heard an id that the model lacks."""
        self._latest: deque[tuple[int, list[str]]] = deque(maxlen=max(LATEST_SCANS))
        """The area of each of the latest scans, and its ids that the model lacks."""

    def add(self, scan: Scan) -> None:
        self.scans += 1
        if offline := [self._index[name] for name in scan.offline if name in self._index]:
            self.offline[offline] += 1
        if not scan.readings:
            self.empty += 1
            return
        fingerprint = scan.readings_hash()
        if fingerprint in self._recent:
            self.repeats += 1
            return
        self._recent.append(fingerprint)
        known = {self._index[name]: level for name, level in scan.readings.items() if name in self._index}
        if not known:
            return
        heard, levels = np.fromiter(known, np.int64), np.fromiter(known.values(), float)
        strengths = np.zeros(len(self.names))
        strengths[heard] = own = strength(levels)
        likeness = self._likeness(heard, strengths)
        area = int(likeness.argmax())
        entries = np.arange(self._starts[area], self._starts[area + 1])
        if offline:
            entries = entries[~np.isin(self.areas.access_point[entries], offline)]
        if len(known) < len(scan.readings):
            own = strength(np.fromiter(scan.readings.values(), float))
        if not self._overlaps(own, entries, strengths):
            return
        self.visits[area] += 1
        self.readings[area] += len(scan.readings)
        least = least_expected_level(min(scan.readings.values()), len(scan.readings))
        entries = entries[self.areas.dependable[entries] >= least]
        expected = self.areas.access_point[entries]
        self.expected[entries] += 1
        self.met[entries] += (met := strengths[expected] > 0)
        self.lately[expected] += (met - self.lately[expected]) * (1 - LATELY_DECAY)
        self.silence[expected] += 1
        self.silence[heard], self.heard[heard] = 0, True
        self.moves.add(heard, levels, likeness)
        strangers = [name for name in scan.readings if name not in self._index]
        self._latest.append((area, strangers))
        for name in strangers:
            self._sightings[name, area] += 1
        if len(self._sightings) > _MOST_SIGHTINGS:
            self._sightings = Counter(dict(self._sightings.most_common(_MOST_SIGHTINGS // 2)))

    def _likeness(self, heard: Ints, strengths: Floats) -> Floats:
        """Of a scan to each area, by the known access points."""
        shared = np.concatenate([self._entries_of[index] for index in heard.tolist()])
        products = self._weights[shared] * strengths[self.areas.access_point[shared]]
        return np.bincount(self.areas.area[shared], products, len(self.visits)).astype(float)

    def _overlaps(self, own: Floats, entries: Ints, strengths: Floats) -> bool:
        """Whether a scan has enough in common with the area of these entries. ``own`` has new ids too."""
        usual = self.areas.strength[entries]
        overlap = np.minimum(usual, strengths[self.areas.access_point[entries]]).sum()
        # It is measured against both sides, since a scan may list only its strongest, or hold many new ones.
        own = own if len(own) <= MOST_ENTRIES else np.sort(own)[-MOST_ENTRIES:]
        return bool(overlap >= _LEAST_OVERLAP * np.sqrt(usual.sum() * own.sum()))

    def appeared(self) -> tuple[Counter[str], Floats]:
        """How many scans heard each new access point, and how many readings of them each area has."""
        counts: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for (name, area), times in sorted(self._sightings.items()):
            counts[name].append((area, times))
        total: Counter[str] = Counter()
        by_area = np.zeros(len(self.visits))
        trail = np.array([area for area, _ in self._latest])
        last_heard = {name: row for row, (_, names) in enumerate(self._latest) for name in names}
        for name, pairs in counts.items():
            areas, heard = np.array(pairs).T
            if not has_appeared(heard, self.visits[areas]):
                continue
            # One that has gone again is not new. A mended model lacks the routers that were removed.
            reach = areas[heard > self.visits[areas] / 2]
            if np.isin(trail[last_heard.get(name, -1) + 1 :], reach).sum() < LEAST_SCANS:
                total[name] = int(heard.sum())
                by_area[areas] += heard
        return total, by_area

"""Scans as a map is fitted to them: one table, in which each spot that a device visited counts about once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.scan import KnownIds, Scan
from edgeloc.site import Space
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.places import number

_MOST_SCANS = 2000
_MOST_ALIKE = 100
"""So many scans of one device are kept for each pair of loudest anchors."""
_MOST_RESERVOIRS = 2000
"""Past this number, further devices share theirs, which bounds the memory."""
_MOST_IDS = 10_000
_SAME_SPOT_DB = 2.5
"""Two scans whose levels differ by about this much may be from one spot."""
_STRAY_DISCOUNT = 0.4
"""A scan that sounds like no other is often a stray. Every count is raised by this share of the usual one."""
_COVERING_SCANS = 20
_COVERING_SPOTS = 2.5
"""A room is covered by so many scans without coordinates, if they sound like so many different spots."""
_MOST_IN_A_ROOM = 200


@dataclass(frozen=True, eq=False)
class Evidence:
    """A table has a row for each scan and a column for each anchor."""

    levels: Floats
    """NaN where an anchor was not heard."""
    silent: Mask
    """Where it was not heard, and yet was working."""
    device: Ints
    weight: Floats
    allowed: Mask | None = None
    """For labelled scans, the spots that agree with each one's labels."""

    @classmethod
    def of(cls, scans: ScanTable, ids: tuple[str, ...]) -> "Evidence":
        levels = np.full((len(scans), len(ids)), np.nan)
        known = np.isin(scans.access_points, ids)
        levels[:, np.isin(ids, scans.access_points)] = scans.keep_access_points(known).dense(np.nan)
        # An anchor that no scan hears may be switched off, or have another id. Its silence says nothing.
        silent = np.isnan(levels) & ~np.isnan(levels).all(axis=0)
        for row, names in enumerate(() if scans.offline is None else scans.offline):
            if names:
                silent[row] &= ~np.isin(ids, list(names))
        return cls(levels, silent, number(scans.device), np.ones(len(scans)))

    def __len__(self) -> int:
        return len(self.weight)

    @cached_property
    def heard(self) -> Mask:
        return ~np.isnan(self.levels)

    @cached_property
    def loudest(self) -> Ints:
        return np.asarray(np.nan_to_num(self.levels, nan=-np.inf).argmax(axis=1))

    def take(self, rows: Ints | Mask) -> "Evidence":
        allowed = None if self.allowed is None else self.allowed[rows]
        return Evidence(self.levels[rows], self.silent[rows], self.device[rows], self.weight[rows], allowed)

    def beside(self, labelled: "Evidence | None") -> "Evidence":
        """These scans, which may have been taken at any spot, and labelled ones."""
        if labelled is None or labelled.allowed is None:
            return self
        return Evidence(
            np.r_[self.levels, labelled.levels],
            np.r_[self.silent, labelled.silent],
            np.r_[self.device, labelled.device + self.device.max() + 1],
            np.r_[self.weight, labelled.weight],
            np.r_[np.ones((len(self), labelled.allowed.shape[1]), bool), labelled.allowed],
        )

    def by_spot(self, place_of: Ints | None = None) -> "Evidence":
        """Each scan is averaged with those that sound like it, and they share one scan's weight.

        So a tag that lies on a shelf for a week counts little more than one that passes by.
        """
        filled = np.where(self.heard, self.levels, np.nanmin(self.levels))
        squares = cdist(filled, filled, "sqeuclidean") / np.maximum(self.heard.sum(axis=1), 1)[:, None]
        alike = np.exp(-((squares / _SAME_SPOT_DB**2) ** 2) / 2) * (self.device[:, None] == self.device)
        if place_of is not None:
            alike *= place_of[:, None] == place_of
        means = alike @ np.nan_to_num(self.levels) / np.maximum(alike @ self.heard, 1e-9)
        counts = alike.sum(axis=1)
        weight = (1 + _STRAY_DISCOUNT) / (counts + _STRAY_DISCOUNT * np.median(counts))
        return replace(self, levels=np.where(self.heard, means, np.nan), weight=weight)


def covers_room(survey: ScanTable, space: Space, ids: tuple[str, ...]) -> bool:
    scans = survey.take(
        (survey.building == space.building) & (survey.floor == space.floor) & (survey.room == space.room)
    )
    if len(scans) < _COVERING_SCANS:
        return False
    return bool(Evidence.of(scans.sample(_MOST_IN_A_ROOM), ids).by_spot().weight.sum() >= _COVERING_SPOTS)


@dataclass(frozen=True, eq=False)
class Recent:
    """What is kept of any number of scans without labels."""

    sample: list[Scan]
    """Of the scans that heard an anchor, spread evenly over devices and spots."""
    count: int
    times_heard: Counter[str]
    """By id, for the anchors and the first ids that are none."""

    @classmethod
    def of(cls, scans: Iterable[Scan], ids: tuple[str, ...], rng: np.random.Generator) -> "Recent":
        """A reservoir sample for each device and pair of loudest anchors. The reservoirs then take turns."""
        names, count, times_heard = frozenset(ids), 0, Counter[str]()
        reservoirs: defaultdict[Hashable, list[Scan]] = defaultdict(list)
        seen: Counter[Hashable] = Counter()
        for scan in map(KnownIds(ids).match, scans):
            count, heard = count + 1, names.intersection(scan.readings)
            times_heard.update(heard if len(times_heard) > _MOST_IDS else scan.readings.keys())
            if not heard:
                continue
            key = scan.device, *sorted(sorted(heard), key=scan.readings.__getitem__)[-2:]
            key = key if key in seen or len(seen) < _MOST_RESERVOIRS else key[1:]
            seen[key] += 1
            if seen[key] <= _MOST_ALIKE:
                reservoirs[key].append(scan)
            elif (slot := rng.integers(seen[key])) < _MOST_ALIKE:
                reservoirs[key][slot] = scan
        kept = [scan for some in reservoirs.values() for scan in some]
        turns = np.concatenate([[], *(rng.permutation(len(some)) for some in reservoirs.values())])
        first = np.lexsort((rng.random(len(kept)), turns))[:_MOST_SCANS]
        return cls([kept[index] for index in first], count, times_heard)

    @property
    def beacons(self) -> frozenset[str]:
        return frozenset().union(*(scan.beacons for scan in self.sample))

    @property
    def from_packets(self) -> bool:
        return any(scan.faults is not None or (scan.window and not scan.beacons) for scan in self.sample)

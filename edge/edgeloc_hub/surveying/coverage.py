"""What the survey covers, and where it has gaps."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.fix import Label
from edgeloc.formats.records import Record, ScanLabels
from edgeloc.site import Frame
from edgeloc.surveying.visit import AREA_COUNT
from edgeloc_hub.site.zones import DrawnZone
from edgeloc_hub.surveying.file import StoredDrop

_MOST_CELLS = 2500
_MOST_VISITS = 500
# A survey may have tens of thousands of places, and a tuple is hashed several times faster than a dataclass.
_labels = attrgetter("place.building", "place.floor", "place.x", "place.y", "place.room")


@dataclass(frozen=True)
class Spot:
    building: Label | None
    floor: Label | None
    x: float | None
    y: float | None


@dataclass(frozen=True)
class PlaceScans(Spot):
    room: str | None
    scans: int


@dataclass(frozen=True)
class RoomScans:
    building: Label | None
    floor: Label | None
    room: str
    scans: int
    wanted: int


@dataclass(frozen=True)
class StoredVisit(PlaceScans):
    id: str
    walk: int | None
    device: str | None
    time: float | None


@dataclass(frozen=True)
class Coverage:
    """Visits and drops are the latest ones, newest first. A gap has no surveyed point within ``reach``."""

    scans: int
    places: list[PlaceScans]
    rooms: list[RoomScans]
    gaps: list[Spot]
    reach: float
    visits: list[StoredVisit]
    drops: list[StoredDrop]


def measure_coverage(
    records: Sequence[Record],
    drops: list[StoredDrop],
    drawn: Sequence[DrawnZone],
    reach: float,
    degrees: bool,
) -> Coverage:
    counts = Counter(map(_labels, records)).items()
    places = [PlaceScans(building, floor, x, y, room, n) for (building, floor, x, y, room), n in counts]
    gaps = list(_gaps(places, drawn, reach, degrees))
    return Coverage(len(records), places, _rooms(places, drawn), gaps, reach, _visits(records), drops)


def _rooms(places: Sequence[PlaceScans], drawn: Sequence[DrawnZone]) -> list[RoomScans]:
    scans = Counter({(zone.building, zone.floor, zone.name): 0 for zone in drawn})
    for place in places:
        if place.room:
            scans[place.building, place.floor, place.room] += place.scans
    return [RoomScans(*labels, count, AREA_COUNT) for labels, count in scans.items()]


def _gaps(
    places: Sequence[PlaceScans], drawn: Sequence[DrawnZone], reach: float, degrees: bool
) -> Iterator[Spot]:
    """Seeks gaps in a floor's drawn rooms or, if it has none, in the box around its surveyed points."""
    surveyed: defaultdict[tuple[Label | None, Label | None], list[tuple[float, float]]] = defaultdict(list)
    for place in places:
        if place.x is not None and place.y is not None:
            surveyed[place.building, place.floor].append((place.x, place.y))
    for floor in dict.fromkeys([*surveyed, *((zone.building, zone.floor) for zone in drawn)]):
        rooms = [zone for zone in drawn if (zone.building, zone.floor) == floor]
        corners = [corner for room in rooms for corner in room.polygon or ()] or surveyed[floor]
        frame = Frame(corners[0], degrees)
        easts, norths = frame.to_local(np.reshape(surveyed[floor], (-1, 2))).T.copy()
        for east, north in _cells(frame.to_local(np.array(corners)), reach).tolist():
            x, y = frame.from_local(east, north)
            is_inside = not rooms or any(room.encloses(x, y) for room in rooms)
            if is_inside and not ((easts - east) ** 2 + (norths - north) ** 2 <= reach**2).any():
                yield Spot(*floor, x, y)


def _cells(corners: Floats, reach: float) -> Floats:
    """The centres of a grid over the box around some points."""
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    step = max(reach, math.sqrt(size.prod() / _MOST_CELLS), size.max() / _MOST_CELLS)
    counts = np.maximum(np.round(size / step), 1).astype(int)
    return np.asarray(low + (np.indices(tuple(counts)).reshape(2, -1).T + 0.5) * size / counts)


def _visits(records: Sequence[Record]) -> list[StoredVisit]:
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.visit is not None:
            groups[str(record.visit)].append(record)
    visits = []
    for name, group in list(groups.items())[: -_MOST_VISITS - 1 : -1]:
        first = group[0]
        at = first.place if first.walk is None else ScanLabels(first.place.building, first.place.floor)
        labels = (at.building, at.floor, at.x, at.y, at.room)
        visits.append(StoredVisit(*labels, len(group), name, first.walk, first.scan.device, first.scan.time))
    return visits

"""Rooms and zones that the owner draws. They are in the survey's coordinates, so they outlast a plan."""

import math
import secrets
import threading
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from edgeloc.fix import Fix, Label
from edgeloc.formats.records import ScanLabels
from edgeloc.site import Frame, Space, encloses
from edgeloc.surveying.places import spelling_key
from edgeloc_hub.database import Database
from edgeloc_hub.errors import ConflictError, HubError, NotFoundError
from edgeloc_hub.shapes import Floor, Point, Room

MAX_ZONES, MAX_CORNERS = 1000, 200

_EVERYWHERE = -math.inf, -math.inf, math.inf, math.inf


class Outline(Floor):
    """A polygon or a set of rooms. A null building or floor stands for any."""

    name: Room
    kind: Literal["room", "zone"] = "zone"
    """A room also labels the survey's points that lie in it."""
    polygon: Annotated[list[Point], Field(min_length=3, max_length=MAX_CORNERS)] | None = None
    rooms: list[Room] = Field(default=[], max_length=MAX_ZONES)
    dwell: float = Field(default=10, ge=0, le=86400)
    """For how many seconds a device's fixes must be inside, or outside, before it has entered or left."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.polygon) == bool(self.rooms) or (self.kind == "room" and self.rooms):
            raise ValueError("give a room a polygon, and a zone either a polygon or rooms")
        if self.polygon and not (self.bounds[0] < self.bounds[2] and self.bounds[1] < self.bounds[3]):
            raise ValueError("the polygon has no area")
        return self

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The least x and y of the polygon, then the greatest."""
        xs, ys = zip(*self.polygon or (), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def space(self) -> Space:
        return Space(self.building, self.floor, self.name)

    def on_each(self, floors: Collection[Space]) -> list[Self]:
        """A copy for each of these floors that it is on, unless it names one of them exactly, or none."""
        if Space(self.building, self.floor) in floors:
            return [self]
        labels = (
            {"building": one.building, "floor": one.floor} for one in floors if self.is_on_floor_of(one)
        )
        return [self.model_copy(update=one) for one in labels] or [self]

    def is_on_floor_of(self, place: Fix | ScanLabels | Space) -> bool:
        return self.building in (None, place.building) and self.floor in (None, place.floor)

    def distance_to_edge(self, x: float, y: float, degrees: bool) -> float:
        """From a point to the polygon's nearest side, in the unit of a fix's radius."""
        x_scale, y_scale = Frame((x, y), degrees).scale
        corners = [complex((east - x) * x_scale, (north - y) * y_scale) for east, north in self.polygon or ()]
        distance = math.inf
        for start, end in pairwise([*corners, *corners[:1]]):
            along = min(max((start / (start - end)).real, 0), 1) if start != end else 0
            distance = min(distance, abs(start + along * (end - start)))
        return distance

    def holds(self, place: Fix | ScanLabels) -> bool:
        if not self.is_on_floor_of(place):
            return False
        if self.polygon is None:
            return place.room in self.rooms
        return place.x is not None and place.y is not None and self.encloses(place.x, place.y)

    def encloses(self, x: float, y: float) -> bool:
        west, south, east, north = self.bounds
        return bool(
            self.polygon and west <= x <= east and south <= y <= north and encloses(self.polygon, x, y)
        )


class DrawnZone(Outline):
    id: str


def floors_without_building(spaces: Iterable[Space]) -> set[Label | None]:
    return {space.floor for space in spaces if space.building is None}


def zones_for(
    place: Fix | ScanLabels, zones: Sequence[DrawnZone], unnamed: Collection[Label | None]
) -> Sequence[DrawnZone]:
    """``unnamed`` are the site's floors that have no building.

    A polygon that was drawn on one of those stays there when a second, named building is added.
    """
    if place.building is None or not unnamed:
        return zones
    return [one for one in zones if not (one.polygon and one.building is None and one.floor in unnamed)]


class ZoneIndex:
    """Narrows the zones down to the few that may hold a fix. ``unnamed`` is as for ``zones_for``."""

    def __init__(self, zones: Sequence[DrawnZone], unnamed: Collection[Label | None]) -> None:
        self.zones, self.unnamed = zones, unnamed
        self._boxes = {zone.id: (*(zone.bounds if zone.polygon else _EVERYWHERE), zone) for zone in zones}
        self._by_space: dict[object, list[tuple[float, float, float, float, DrawnZone]]] = {}

    def near(self, fix: Fix) -> list[DrawnZone]:
        """In the order of their drawing."""
        space, x, y = (fix.building, fix.floor, fix.room), fix.x, fix.y
        if (boxes := self._by_space.get(space)) is None:
            boxes = self._by_space[space] = [
                self._boxes[zone.id]
                for zone in zones_for(fix, self.zones, self.unnamed)
                if zone.is_on_floor_of(fix) and (zone.polygon or fix.room in zone.rooms)
            ]
        if x is None or y is None:
            return [box[-1] for box in boxes]
        return [zone for west, south, east, north, zone in boxes if west <= x <= east and south <= y <= north]


def room_at(zones: Iterable[DrawnZone], place: Fix | ScanLabels) -> str | None:
    return next((zone.name for zone in zones if zone.kind == "room" and zone.holds(place)), None)


def crosses_itself(polygon: Sequence[Point]) -> bool:
    corners = [complex(x, y) for x, y in polygon]

    def straddles(line: tuple[complex, complex], ends: tuple[complex, complex]) -> bool:
        first, second = (((end - line[0]) * (line[1] - line[0]).conjugate()).imag for end in ends)
        # Rounding must not put a corner that lies on the line to one side of it.
        return first * second < 0 and min(abs(first), abs(second)) > 1e-9 * abs(line[1] - line[0]) ** 2

    sides = pairwise([*corners, corners[0]])
    return any(straddles(one, other) and straddles(other, one) for one, other in combinations(sides, 2))


class Zones:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        rows = database.read("SELECT json FROM zones ORDER BY rowid")
        self.all = [DrawnZone.model_validate_json(text) for (text,) in rows]
        """It is replaced and never changed, so a reader needs no lock."""

    def add(self, outline: Outline) -> DrawnZone:
        with self._lock:
            if len(self.all) >= MAX_ZONES:
                raise ConflictError(f"there are {MAX_ZONES:,} rooms and zones, which is the limit")
            self._check(outline, None)
            zone = DrawnZone(id=secrets.token_hex(6), **outline.model_dump())
            self._database.write("INSERT INTO zones VALUES (?, ?)", [zone.id, zone.model_dump_json()])
            self.all = [*self.all, zone]
            return zone

    def replace(self, zone_id: str, outline: Outline) -> DrawnZone:
        with self._lock:
            self._check(outline, next((zone for zone in self.all if zone.id == zone_id), None))
            return self._update(DrawnZone(id=zone_id, **outline.model_dump()))

    def remove(self, zone_id: str) -> None:
        with self._lock:
            if not self._database.write("DELETE FROM zones WHERE id = ?", [zone_id]):
                raise NotFoundError("there is no such zone")
            self.all = [zone for zone in self.all if zone.id != zone_id]

    def rename_room(self, old: Space, name: str, others: Collection[Space]) -> list[DrawnZone]:
        """Returns the drawn rooms that were renamed. ``others`` are the rooms that keep their names.

        What is drawn for every floor keeps the old name while a room on another floor has it.
        """
        renamed = []
        with self._lock:
            for zone in (zone for zone in self.all if zone.is_on_floor_of(old)):
                own = zone.space
                is_shared = any(
                    one.room == old.room and one != own and zone.is_on_floor_of(one) for one in others
                )
                if zone.kind == "room" and zone.name == old.room and (own == old or not is_shared):
                    renamed.append(self._update(zone.model_copy(update={"name": name})))
                elif old.room in zone.rooms:
                    kept = [room for room in zone.rooms if is_shared or room != old.room]
                    self._update(zone.model_copy(update={"rooms": list(dict.fromkeys([*kept, name]))}))
        return renamed

    def move(self, old: Floor, new: Floor) -> None:
        """Takes the outlines that were drawn on one floor to another."""
        with self._lock:
            for zone in self.all:
                if zone.polygon and (zone.building, zone.floor) == (old.building, old.floor):
                    self._update(zone.model_copy(update=new.model_dump()))

    def _check(self, outline: Outline, before: DrawnZone | None) -> None:
        """Only what has changed is checked, so that a zone from an earlier release can still be edited."""
        is_redrawn = before is None or before.polygon != outline.polygon
        if is_redrawn and outline.polygon and crosses_itself(outline.polygon):
            raise HubError(
                "the outline crosses itself; give its corners in turn, all the way round", "polygon"
            )
        if before is None or not _clash(before, outline):
            for zone in self.all:
                if zone is not before and _clash(zone, outline):
                    raise ConflictError(
                        f"there is already a {zone.kind} {zone.name!r}; give another name", "name"
                    )

    def _update(self, zone: DrawnZone) -> DrawnZone:
        if not self._database.write(
            "UPDATE zones SET json = ? WHERE id = ?", [zone.model_dump_json(), zone.id]
        ):
            raise NotFoundError("there is no such zone")
        self.all = [zone if old.id == zone.id else old for old in self.all]
        return zone


def _clash(one: Outline, other: Outline) -> bool:
    """Whether two have the same kind and name on some floor."""
    labels = (one.building, other.building), (one.floor, other.floor)
    is_alike = one.kind == other.kind and spelling_key(one.name) == spelling_key(other.name)
    return is_alike and all(None in pair or pair[0] == pair[1] for pair in labels)

"""The hub's end of the integration, which calls once a second with the home and gets its entities' states."""

import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, TypeAdapter

from edgeloc.errors import EdgelocError
from edgeloc.gateway.events import Sink
from edgeloc.gateway.station import Station
from edgeloc.packets.packet import ReceiverState
from edgeloc.site import Space
from edgeloc_hub.anchors.store import is_placed
from edgeloc_hub.assistant.areas import AreaKeeper, area_names
from edgeloc_hub.assistant.entities import Entities, EntityState, SensorKind, sensor_kinds
from edgeloc_hub.assistant.home import Home, HomeNews
from edgeloc_hub.errors import ConflictError
from edgeloc_hub.notes import read_note, write_note
from edgeloc_hub.rooms import Rooms
from edgeloc_hub.shapes import Point, Shape

ABSENT_SECONDS = 8.0
"""Home Assistant is down if it has not called for this long, and its proxies with it."""
_MOST_REFUSED = 10


class _Remembered(Shape):
    home: Home = Home()
    """As it was last applied."""
    devices: list[str] = Field(default=[])
    moved: dict[str, Point] = Field(default={})
    """The point that each proxy had on a plan when it was given another area."""
    refused: list[str] = Field(default=[])
    """The instances that called while another had the hub. None may take over while that one restarts."""


_FILE = TypeAdapter(_Remembered)


@dataclass(frozen=True)
class HomeReport:
    """``sensors`` is null while there is no model. ``problem`` says why the home could not be applied.

    ``unplaced`` proxies have no room, and ``moved`` ones still have their point from an earlier area.
    """

    sensors: dict[str, SensorKind] | None
    devices: dict[str, dict[str, EntityState]]
    unplaced: list[str]
    moved: list[str]
    problem: str | None


class HomeLink(Sink):
    """Any thread may use it."""

    def __init__(self, path: Path, station: Station, rooms: Rooms, changed: Callable[[], None]) -> None:
        self._path, self._station, self._changed = path, station, changed
        self._areas, self._anchors, self._lock = AreaKeeper(rooms), rooms.anchors, threading.Lock()
        self._entities: dict[str, Entities] = {}
        self._instance, self._called = "", -math.inf
        self._online: frozenset[str] = frozenset()
        self._model: object = None
        self._kept = read_note(path, _FILE, _Remembered())
        station.integrated = frozenset(self._kept.devices)

    def exchange(self, news: HomeNews) -> HomeReport:
        with self._lock:
            now = time.monotonic()
            is_back = now - self._called > ABSENT_SECONDS
            self._admit(news.instance)
            self._instance, self._called = news.instance, now
            self._take_devices(news.devices)
            arrivals = news.devices.keys() - self._entities.keys()
            self._entities |= {name: Entities(news.devices[name]) for name in arrivals}
            problem = None
            try:
                self._take_home(news.home)
            except (EdgelocError, OSError) as error:
                problem = str(error)
            online, manifest = frozenset(news.online), self._station.manifest
            proxies = sorted({*news.home.proxies, *self._online})
            self._station.submit_packets(ReceiverState(one, one in online) for one in proxies)

            # Each load of a model starts the tracks again, even if the model is the same.
            is_disturbed = is_back or online != self._online or manifest is not self._model
            was_deaf = is_back or (bool(news.home.proxies) and not (online and self._online))
            self._online, self._model = online, manifest
            states = {}
            for name, entities in self._entities.items():
                is_new = name in arrivals
                if is_new or is_disturbed:
                    entities.doubt(now)
                if is_new or was_deaf:
                    entities.await_until(now + self._station.settings.timeout)
                states[name] = entities.states(self._station.devices.get(name), manifest, now)
            self._called = time.monotonic()
            unplaced = [one for one in news.home.proxies if not self._is_placed(one)]
            return HomeReport(
                sensor_kinds(manifest) if manifest else None,
                states,
                unplaced,
                list(self._kept.moved),
                problem,
            )

    def leave(self, instance: str) -> None:
        """The integration has been removed. Its proxies stay as anchors, for when it is added again."""
        with self._lock:
            self._admit(instance)
            self._take_devices(())
            self._keep(devices=[], refused=[])
            self._lose_proxies()
            self._called = -math.inf

    def space_of(self, area: str) -> Space:
        with self._lock:
            return self._areas.space_of(self._kept.home, area)

    def name_of(self, receiver: str) -> str | None:
        """What Home Assistant calls a proxy, whose id is only an address."""
        return self._kept.home.names.get(receiver)

    def tick(self) -> None:
        # The lock's holder may be waiting for the station's thread, which this is.
        if self._online and self._lock.acquire(blocking=False):
            try:
                if time.monotonic() - self._called > ABSENT_SECONDS:
                    self._lose_proxies()
            finally:
                self._lock.release()

    def _admit(self, instance: str) -> None:
        """A new instance may follow one that has gone, as when Home Assistant is installed afresh."""
        if instance not in self._kept.refused:
            if instance == self._instance or time.monotonic() - self._called > ABSENT_SECONDS:
                return
            self._keep(refused=[*self._kept.refused, instance][-_MOST_REFUSED:])
        raise ConflictError(
            "another Home Assistant uses this hub; give each a hub of its own. "
            "If the other is gone for good, delete edgeloc's entry here and add it again"
        )

    def _lose_proxies(self) -> None:
        self._station.submit_packets(ReceiverState(one, False) for one in self._online)
        self._online = frozenset()

    def _is_placed(self, proxy: str) -> bool:
        anchor = self._anchors.get(proxy)
        return anchor is not None and is_placed(anchor)

    def _take_devices(self, devices: Collection[str]) -> None:
        """A device that the integration shows is withdrawn from MQTT's discovery."""
        before, self._station.integrated = self._station.integrated, frozenset(devices)
        self._entities = {name: one for name, one in self._entities.items() if name in devices}
        for name in self._station.integrated - before:
            for sink in self._station.sinks:
                sink.announce(name)

    def _take_home(self, home: Home) -> None:
        old, moved = self._kept.home, dict(self._kept.moved)
        if is_changed := home != old:
            self._areas.follow(old, home)
            names = area_names(old, home)
            for entities in self._entities.values():
                entities.last_room = names.get(entities.last_room or "", entities.last_room)
        for proxy in {*moved, *home.proxies}:
            point = anchor.point if (anchor := self._anchors.get(proxy)) else None
            before, after = old.proxies.get(proxy), home.proxies.get(proxy)
            if point and before and after and before != after:
                moved[proxy] = point
            elif after is None or moved.get(proxy) != point:
                moved.pop(proxy, None)
        self._keep(home=home, devices=sorted(self._station.integrated), moved=moved)
        if is_changed:
            self._changed()

    def _keep(self, **changes: object) -> None:
        if (kept := self._kept.model_copy(update=changes)) != self._kept:
            self._kept = kept
            write_note(self._path, _FILE, kept)

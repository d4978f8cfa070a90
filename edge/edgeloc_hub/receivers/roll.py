"""The list of fixed receivers, beyond one run. The rest of the hub learns here which are offline."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from edgeloc.anchors import Anchor
from edgeloc.fix import Label
from edgeloc.gateway.events import Sink
from edgeloc.gateway.station import Station
from edgeloc.packets.advertisement import parse_id
from edgeloc.packets.joining import MAX_RECEIVERS, ReceiverStatus
from edgeloc.packets.links import FADED_DBM, LEAST_HOLD_SECONDS
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.scan import Fault
from edgeloc_hub.anchors.store import Anchors
from edgeloc_hub.database import Database
from edgeloc_hub.errors import ConflictError, DiskError, NotFoundError

SILENCE_SECONDS = 15.0
"""A receiver that follows the hub reports twice a second, and is gone after this long without a report."""
_OVERHEARD_SECONDS = 60.0
"""A receiver that has heard no named tag yet is online for this long after any other."""
_RATE_SECONDS = 10.0
"""Packets are counted for this long. A rate is of the present count and the one before."""
_SAVE_SECONDS = 60.0
_LATEST_PACKETS = 1000


@dataclass(frozen=True)
class FixedReceiver:
    """``last_heard`` is of any report, and ``last_packet`` of a named tag. ``rate`` is packets a second.

    Only a receiver that follows the hub tells its ``address``, ``version``, ``uptime`` and ``problem``.
    ``name`` is what Home Assistant calls a proxy.
    """

    id: str
    name: str | None
    online: bool
    fault: Fault | None
    in_model: bool
    last_heard: float | None
    last_packet: float | None
    rate: float
    address: str | None
    version: str | None
    uptime: float | None
    problem: str | None
    building: Label | None
    floor: Label | None
    room: str | None
    x: float | None
    y: float | None


@dataclass(frozen=True)
class Pulse:
    """What the latest report of a receiver that follows the hub said."""

    receiver: str
    """The name that it reports under, which may be a new one."""
    sent: float
    """On the hub's timer."""
    uptime: float
    problem: str | None
    """Why its radio is not listening."""
    is_direct: bool
    """No broker holds a last will for it, so the hub must state when it is gone."""
    is_running: bool
    arrived: float = field(default_factory=lambda: time.monotonic())

    @property
    def is_recent(self) -> bool:
        return self.is_running and time.monotonic() - self.arrived < SILENCE_SECONDS

    @property
    def is_listening(self) -> bool:
        return self.is_recent and not self.problem


@dataclass
class _Entry:
    stored_date: float | None = None
    """When an earlier run last heard it."""
    reports: int = 0
    address: str | None = None
    version: str | None = None
    is_forgotten: bool = False
    """A broker's last will or a model may still name it, so it is hidden until it works again."""
    heard: float | None = None
    """In this run, on the monotonic clock, so that setting the wall clock does not age it."""
    pulse: Pulse | None = None
    overheard: float = -math.inf
    """When it last reported any advertisement."""
    said_online: bool | None = None
    """The last state that the joiner got."""

    @property
    def date(self) -> float | None:
        if self.heard is None:
            return self.stored_date
        return round(self.heard + time.time() - time.monotonic(), 1)

    def is_online(self, status: ReceiverStatus, now: float, is_cut_off: bool) -> bool:
        if is_cut_off and self.said_online is None and self.pulse is None:
            # No last will can come for it, so only a passer-by shows that it works.
            return now - self.overheard < _OVERHEARD_SECONDS and not status.fault
        # The joiner doubts a receiver that loses a loud tag, but one that goes on reporting is only quiet.
        is_vouched_for = self.pulse is not None and self.pulse.is_listening
        hears_others = now - self.overheard < _OVERHEARD_SECONDS and not status.last_heard
        return status.state != "offline" or (not status.fault and (is_vouched_for or hears_others))


class Receivers(Sink):
    """Any thread may use it."""

    def __init__(
        self, station: Station, database: Database, anchors: Anchors, changed: Callable[[], None]
    ) -> None:
        self._station, self._database, self._anchors, self._changed = station, database, anchors, changed
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._entries = {name: _Entry(*rest) for name, *rest in database.read("SELECT * FROM receivers")}
        now = time.monotonic()
        self._counts: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        self._counted_since = now, now
        self._latest: deque[Packet | ReceiverState] = deque(maxlen=_LATEST_PACKETS)
        self._last_packet = now
        self._states: dict[str, bool] = {}
        self._next_save = now + _SAVE_SECONDS
        self.name_of: Callable[[str], str | None] = lambda receiver: None

    def all(self) -> list[FixedReceiver]:
        """By id. After a start, each is offline until it reports."""
        known = set(manifest.access_points if (manifest := self._station.manifest) else ())
        listed = self._listed()
        with self._lock:
            return [self._describe(*one, in_model=one[0].receiver in known) for one in listed]

    def online(self, may_guess: bool = True) -> dict[str, bool]:
        """Whether each is, by id. The guess is that loud tags which all vanish have lost their receivers."""
        return {status.receiver: is_online for status, _, is_online in self._listed(may_guess)}

    def last_heard(self, name: str) -> float | None:
        return self._entry(name).date

    def note_pulse(self, pulse: Pulse, address: str | None, version: str) -> bool:
        """False for a report that is no newer than the last, such as a copy of it."""
        with self._lock:
            entry = self._admit(self._station.receiver_id(pulse.receiver) or pulse.receiver) or _Entry()
            if entry.pulse and pulse.sent <= entry.pulse.sent:
                return False
            entry.pulse, entry.address, entry.version = pulse, address, version
            entry.heard, entry.is_forgotten = pulse.arrived, False
            entry.reports += 1
            is_news = pulse.is_direct and entry.said_online != pulse.is_listening
        if is_news:
            self._station.submit_packets([ReceiverState(pulse.receiver, pulse.is_listening)])
        return True

    def note_advertisement(self, receiver: str) -> None:
        """Before any tag is named, a passer-by is all that tells of a receiver which sends no state."""
        with self._lock:
            if entry := self._admit(self._station.receiver_id(receiver) or receiver):
                entry.heard = entry.overheard = time.monotonic()
                entry.is_forgotten = False

    def forget(self, name: str) -> None:
        """It returns if it works again."""
        found = next((one for one in self.all() if one.id == name), None)
        if found is None:
            raise NotFoundError("there is no such receiver")
        if found.online or found.uptime is not None:
            raise ConflictError("that receiver is running; switch it off first")
        with self._lock:
            self._entries[name] = _Entry(is_forgotten=True)
        self._write()
        self._changed()

    def save(self, at_once: bool = False) -> None:
        """Call it often. It writes when a receiver is new, and else once a minute to spare an SD card."""
        if at_once or time.monotonic() >= self._next_save:
            self._next_save = time.monotonic() + _SAVE_SECONDS
            with suppress(DiskError):  # History reports a disk that fails.
                self._write()

    def on_packets(self, items: list[Packet | ReceiverState]) -> None:
        with self._lock:
            for receiver, group in groupby(items, attrgetter("receiver")):
                if not (entry := self._admit(receiver)):
                    continue
                own = list(group)
                states = [item.online for item in own if isinstance(item, ReceiverState)]
                if states:
                    entry.said_online = states[-1]
                if reports := len(own) - states.count(False):
                    entry.heard, entry.is_forgotten = time.monotonic(), False
                    entry.reports += reports
                if packets := len(own) - len(states):
                    self._counts[1][receiver] += packets
                    self._latest += own
                    self._last_packet = time.monotonic()

    def tick(self) -> None:
        with self._lock:
            if (now := time.monotonic()) - self._counted_since[1] >= _RATE_SECONDS:
                self._counts = self._counts[1], Counter()
                self._counted_since = self._counted_since[1], now
            # A flood of made-up names displaces the names that have reported least.
            if len(self._entries) > MAX_RECEIVERS:
                ranked = sorted(self._entries, key=lambda one: -self._entries[one].reports)
                for name in ranked[MAX_RECEIVERS:]:
                    del self._entries[name]
            for entry in self._entries.values():
                if (pulse := entry.pulse) and pulse.is_direct and now - pulse.arrived > SILENCE_SECONDS:
                    entry.pulse = None
                    self._station.submit_packets([ReceiverState(pulse.receiver, False)])
        if self._entries and (states := self.online()) != self._states:
            if states.keys() - self._states.keys():
                self._next_save = -math.inf
            self._states = states
            self._changed()

    def close(self) -> bool:
        self.save(at_once=True)
        return True

    def _admit(self, name: str) -> _Entry | None:
        if name not in self._entries and len(self._entries) < 2 * MAX_RECEIVERS:
            self._entries[name] = _Entry()
        return self._entries.get(name)

    def _entry(self, name: str) -> _Entry:
        return self._entries.get(name) or _Entry()

    def _listed(self, may_guess: bool = True) -> list[tuple[ReceiverStatus, Anchor | None, bool]]:
        """Each receiver's status, its anchor, and whether it is online."""
        statuses = {one.receiver: one for one in self._station.receivers()}
        anchors, now, listed = {anchor.id: anchor for anchor in self._anchors.all}, time.monotonic(), []
        with self._lock:
            names = {name for name in self._entries if self._station.receiver_id(name) == name}
            names.update(name for name in statuses if name not in anchors)
            names.update(name for name, anchor in anchors.items() if _is_receiver(anchor, name in statuses))
            is_cut_off = (
                may_guess and now - self._last_packet > _OVERHEARD_SECONDS and self._lost_loud_tags() > 1
            )
            for name in sorted(names):
                entry, status = self._entry(name), statuses.get(name) or ReceiverStatus(name, "offline", None)
                if (is_online := entry.is_online(status, now, is_cut_off)) or not entry.is_forgotten:
                    listed.append((status, anchors.get(name), is_online))
        return listed

    def _lost_loud_tags(self) -> int:
        """How many tags were loud to the last. Tags that leave fade, and they are switched off one by one."""
        packets = [(one.time or 0.0, one) for one in self._latest if isinstance(one, Packet)]
        since = packets[-1][0] - LEAST_HOLD_SECONDS if packets else 0.0
        last = {(one.device, one.receiver): one.rssi for heard, one in packets if heard >= since}
        return len({device for (device, _), level in last.items() if level > FADED_DBM})

    def _describe(
        self, status: ReceiverStatus, place: Anchor | None, online: bool, in_model: bool
    ) -> FixedReceiver:
        name, entry, now = status.receiver, self._entry(status.receiver), time.monotonic()
        place, packets = place or Anchor(name), sum(count[name] for count in self._counts)
        pulse = entry.pulse if entry.pulse and entry.pulse.is_recent else None
        return FixedReceiver(
            id=name,
            name=self.name_of(name),
            online=online,
            fault=status.fault,
            in_model=in_model,
            last_heard=entry.date,
            last_packet=status.last_heard,
            rate=round(packets / max(now - self._counted_since[0], 1.0), 2),
            address=entry.address,
            version=entry.version,
            uptime=round(pulse.uptime + now - pulse.arrived) if pulse else None,
            problem=pulse.problem if pulse else None,
            building=place.building,
            floor=place.floor,
            room=place.room,
            x=place.x,
            y=place.y,
        )

    def _write(self) -> None:
        with self._saving:
            with self._lock:
                rows = [
                    (name, one.date, one.reports, one.address, one.version, one.is_forgotten)
                    for name, one in self._entries.items()
                ]
            if rows:
                with self._database.transaction() as connection:
                    connection.execute("DELETE FROM receivers")
                    connection.executemany("INSERT INTO receivers VALUES (?, ?, ?, ?, ?, ?)", rows)


def _is_receiver(anchor: Anchor, is_expected: bool) -> bool:
    """Unless its kind is given, an address stands for an access point or a beacon, and a name does not."""
    return anchor.kind == "receiver" if anchor.kind else is_expected or parse_id(anchor.id) is None

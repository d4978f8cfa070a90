"""Judges whether a rule's cause holds, from a look at the site once a second."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

from edgeloc.gateway.devices import Device
from edgeloc.gateway.station import Station
from edgeloc.packets.links import WILL_SECONDS
from edgeloc.surveying.places import spelling_key
from edgeloc_hub.alerts.kept import KeptTable
from edgeloc_hub.alerts.outages import BROKER, Loudest, Outages
from edgeloc_hub.alerts.rules import TAG_KINDS, ZONE_KINDS, AlertRule
from edgeloc_hub.broker import BrokerLink
from edgeloc_hub.database import Database
from edgeloc_hub.receivers.roll import Receivers
from edgeloc_hub.register.store import Register
from edgeloc_hub.settings import StoredSettings
from edgeloc_hub.site.presence import Presence, ZoneEvent
from edgeloc_hub.timeline import Timeline

Judgement: TypeAlias = Literal["holds", "over", "unknown", "removed"]
"""While it is ``unknown``, an alert neither opens nor closes."""

_MOST_EVENTS = 100_000


@dataclass
class Cause:
    """What a rule has found of one device or receiver. Its times are running times."""

    rule: str
    subject: str
    since: float
    alert: str | None = None
    over_since: float | None = None
    lost: float | None = None
    """When the subject was last heard or placed, for as long as that has a say."""
    excused_until: float = 0.0


@dataclass(frozen=True)
class Watched:
    """The parts of the hub that rules ask."""

    station: Station
    presence: Presence
    receivers: Receivers
    loudest: Loudest
    register: Register
    broker: BrokerLink
    has_site_changed: Callable[[], bool | None]


class Lookout:
    """Call ``look``, and then ``suspects`` and ``judge``. Any thread may call ``note``."""

    def __init__(
        self, watched: Watched, database: Database, settings: StoredSettings, timeline: Timeline
    ) -> None:
        self._watched, self._settings, self._timeline = watched, settings, timeline
        self.outages = Outages(database, timeline.began, watched.station.settings.timeout)
        self.retired = KeptTable(database, "retired", float)
        """When each device was taken out of the tag file. It stays listed, but its silence is no news."""
        self.awake_since = self.now = timeline.began
        self._erased: dict[str, float] = {}
        self._named = watched.station.tags.names
        self._events: deque[ZoneEvent] = deque(maxlen=_MOST_EVENTS)
        self._devices: dict[str, Device] = {}
        self._receivers: dict[str, bool] = {}
        """Whether each is online."""
        self._inside: dict[str, set[str]] = {}
        self._entering: dict[str, set[str]] = {}
        self._left: dict[str, set[str]] = {}
        self._lead, self._is_all_silent, self._is_broker_away = 0.0, False, False

    def note(self, event: ZoneEvent) -> None:
        if event.reason != "removed":
            self._events.append(event)

    def erase(self, device: str | None) -> None:
        """An erased device that is still listed, or in a zone, raises no alert until it scans again."""
        listed = (one.name for one in self._watched.station.devices.snapshot())
        names = [device] if device else set(listed).union(*self._inside.values())
        self._erased |= dict.fromkeys(names, self._timeline.running_time())
        for name in [name for name in self.retired.rows if device in (None, name)]:
            self.retired.drop(name)

    def look(self, rules: Collection[AlertRule]) -> None:
        watched, clock = self._watched, self._timeline.clock.now()
        self.now = self._timeline.running_time(clock.moment)
        self._lead = clock.date - self.now
        self._devices = {one.name: one for one in watched.station.devices.snapshot()}
        self._is_all_silent = not any(one.online for one in self._devices.values())
        self._receivers = watched.receivers.online()
        self._is_broker_away = watched.broker.problem is not None
        self._look_at_zones(any(rule.kind in ZONE_KINDS for rule in rules))
        self._look_for_returns()
        # The tags may have left after all, so a guess about their receivers must not hold their alerts back.
        known = (
            self._receivers if all(self._receivers.values()) else watched.receivers.online(may_guess=False)
        )
        away = {name: self._heard(name) for name, is_online in known.items() if not is_online}
        if self._is_broker_away and watched.broker.brings_scans:
            away[BROKER] = -math.inf
        is_blackout = self._is_all_silent and (BROKER in away or len(away) == len(self._receivers))
        self.outages.update(away, self.now, is_blackout)

    def suspects(self, rule: AlertRule) -> Iterable[str]:
        """The subjects for which the rule's cause may have begun."""
        match rule.kind:
            case "receiver_offline":
                return [name for name, is_online in self._receivers.items() if not is_online]
            case "broker_offline":
                return ["broker"]
            case "site_changed":
                return ["site"]
            case "battery_low":
                battery_of = self._watched.register.battery_of
                found = [name for name in self._devices if (battery := battery_of(name)) and battery.low]
            case "tag_silent":
                found = [name for name, one in self._devices.items() if not one.online and one.last_seen]
            case "zone_leave":
                found = list(self._left.get(rule.zone_id or "", ()))
            case "zone_enter" | "zone_stay":
                found = list(self._inside.get(rule.zone_id or "", ()))
        return [name for name in found if self._concerns(rule, name)]

    def begin(self, rule: AlertRule, subject: str) -> Cause:
        since = self._seen(subject) if rule.kind == "tag_silent" else self.now
        return Cause(rule.id, subject, since)

    def judge(self, rule: AlertRule, cause: Cause) -> Judgement:
        """It keeps the cause's ``lost`` and ``excused_until`` up to date."""
        if rule.kind in TAG_KINDS:
            return self._judge_tag(rule, cause)
        if rule.kind == "receiver_offline":
            return self._judge_receiver(cause)
        holds = self._is_broker_away if rule.kind == "broker_offline" else self._watched.has_site_changed()
        if rule.kind == "broker_offline" and not holds and (connection := self._watched.station.mqtt):
            # A connection reports no problem during its first attempt.
            return "over" if connection.is_connected else "unknown"
        return "unknown" if holds is None else "holds" if holds else "over"

    def _judge_receiver(self, cause: Cause) -> Judgement:
        if (receiver := cause.subject) not in self._receivers:
            # After a start, the model's receivers are listed only once one of them has spoken.
            return "unknown" if self.now < self.awake_since + self.outages.grace else "removed"
        if self._receivers[receiver]:
            # While no tag is at home, a dead receiver may pass for a quiet one. So it must be heard.
            if cause.alert and self._heard(receiver) <= cause.since:
                return "unknown"
            cause.lost = None
            return "over"
        if cause.lost is None:
            cause.lost = max(self._heard(receiver), self._timeline.began)
        return "unknown" if self.now < self._excuse_until(cause.lost, receivers=()) else "holds"

    def _judge_tag(self, rule: AlertRule, cause: Cause) -> Judgement:
        name, device = cause.subject, self._devices.get(cause.subject)
        # With history off, the list of devices begins empty at each start.
        if (device is None and self._settings.now.history_days) or not self._concerns(rule, name):
            return "removed"
        if rule.kind == "battery_low":
            battery = self._watched.register.battery_of(name)
            return "unknown" if battery is None else "holds" if battery.low else "over"
        is_online = device is not None and device.online
        if rule.kind == "tag_silent":
            if is_online:
                cause.lost = None
                return "over"
            return "unknown" if self._is_excused(cause, device) else "holds"
        if name in self._inside.get(rule.zone_id or "", ()):
            cause.lost, cause.excused_until = None, 0.0
            return "over" if rule.kind == "zone_leave" else "holds"
        if self._is_excused(cause, device) or name in self._entering.get(rule.zone_id or "", ()):
            return "unknown"
        return "holds" if rule.kind == "zone_leave" else "over"

    def _is_excused(self, cause: Cause, device: Device | None) -> bool:
        """Whether a tag is missing, or has only just come back, through no fault of its own."""
        if device and device.online and device.fix.status == "ok":
            cause.lost = None
            return self.now < cause.excused_until
        if cause.lost is None:
            cause.lost = self._seen(cause.subject)
        # Any receiver may be what a tag lacks that is heard but not placed, or was last heard in another run.
        loudest = None if device and device.online else self._watched.loudest.by_device.get(cause.subject)
        until = self._excuse_until(cause.lost, None if loudest is None else [loudest])
        cause.excused_until = max(cause.excused_until, until)
        # When all tags vanish, the broker may be yet to tell that their receivers have.
        may_be_outage = self._is_all_silent and self._receivers and self.now < cause.lost + WILL_SECONDS
        return self.now < cause.excused_until or bool(may_be_outage)

    def _excuse_until(self, lost: float, receivers: Collection[str] | None) -> float:
        start = self.awake_since + self.outages.grace if lost <= self.awake_since else 0.0
        return max(start, self.outages.excuse_until(lost, self.now, receivers))

    def _concerns(self, rule: AlertRule, name: str) -> bool:
        is_of_type = rule.tag_type is None or _is_same(rule.tag_type, self._watched.register.type_of(name))
        return is_of_type and name not in self._erased and name not in self.retired.rows

    def _seen(self, name: str) -> float:
        """For a device that has not scanned in this run, it is the run's start."""
        device = self._devices.get(name)
        if device is None or device.seen_moment is None:
            return self._timeline.began
        return self._timeline.running_time(device.seen_moment)

    def _heard(self, receiver: str) -> float:
        date = self._watched.receivers.last_heard(receiver)
        return -math.inf if date is None else date - self._lead

    def _look_at_zones(self, are_watched: bool) -> None:
        """A visit counts even if it began and ended between two looks."""
        events = [self._events.popleft() for _ in range(len(self._events))]
        if are_watched:
            self._inside, self._entering = self._watched.presence.by_zone()
            self._left = defaultdict(set)
            for event in events:
                if event.event == "leave":
                    self._left[event.zone_id].add(event.device)
                else:
                    self._inside.setdefault(event.zone_id, set()).add(event.device)

    def _look_for_returns(self) -> None:
        named = self._watched.station.tags.names
        if named is not self._named:
            for name in (self._named - named) & self._devices.keys():
                self.retired.put(name, self.now)
            self._named = named
        for name, when in list(self.retired.rows.items()):
            # A tag's last packets give scans for a while.
            is_back = self._seen(name) > max(when + WILL_SECONDS, self._timeline.began)
            if is_back or name in named or name not in self._devices:
                self.retired.drop(name)
        # With history off, a device of the last run is in its zones until it times out, yet is not listed.
        self._erased = {
            name: when
            for name, when in self._erased.items()
            if self._seen(name) <= when
            and (name in self._devices or self.now < when + 2 * self.outages.grace)
        }


@lru_cache(maxsize=1024)
def _is_same(wanted: str, kind: str | None) -> bool:
    """A rule may be older than its tags, and so spell their type another way."""
    return kind is not None and spelling_key(wanted) == spelling_key(kind)

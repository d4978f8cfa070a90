"""What the gateway tells the broker: fixes, availability and Home Assistant's discovery."""

import json
import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from edgeloc.fix import Fix
from edgeloc.formats.strict_json import decode
from edgeloc.gateway.devices import Device
from edgeloc.gateway.events import FixEvent, Sink
from edgeloc.gateway.inbox import Job
from edgeloc.gateway.sinks.discovery import discovery_messages, discovery_topics
from edgeloc.gateway.station import Station
from edgeloc.model.manifest import Manifest
from edgeloc.mqtt.messages import Delivery, Message
from edgeloc.mqtt.topics import ALL_FIXES, device_in, short_name, topic

if TYPE_CHECKING:
    from edgeloc.mqtt.connection import Connection

_log = logging.getLogger(__name__)

_NUMBER, _LABEL = (int, float), (int, str)
_PLACE: dict[str, tuple[type, ...]] = {
    **{"building": _LABEL, "floor": _LABEL, "room": (str,)},
    **dict.fromkeys(("x", "y", "radius", "confidence", "time"), _NUMBER),
}
"""The keys of ``last_known``, and their types."""
_MOST_FIX_BYTES = 16_384
_DROP_REPORT_SECONDS = 10.0
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def open_reporter(station: Station) -> Sink | None:
    return Reporter(station, station.mqtt) if station.mqtt else None


def fix_message(device: Device, manifest: Manifest | None, gateway: str) -> Message:
    record, place = device.fix.to_json(), device.last_known
    record.update(
        device=device.name,
        model_id=manifest.model_id if manifest else None,
        gateway=gateway,
        last_known={key: getattr(place, key) for key in _PLACE} if place else None,
        last_seen=device.last_seen,
    )
    return Message(topic(device.name, "fix"), _encode(record), True)


class Reporter(Sink):
    def __init__(self, station: Station, connection: "Connection") -> None:
        self._station, self._connection, self._gateway = station, connection, station.name
        self._is_closing = False
        self._reported_drops, self._next_drop_report = 0, 0.0

    def start(self, live: bool) -> None:
        for topic_filter in (topic(self._gateway, "fix"), ALL_FIXES):
            self._connection.check_delivery(topic_filter, self._queue_retained if live else None)
        # A broker that has restarted may have forgotten all that it retained.
        self._connection.on_connected = self._announce_online
        # A broker may be set in the middle of a run, and `online` must not vouch for a fix that it kept.
        for device in self._station.devices.snapshot():
            if device.online:
                self._publish(device)
        self._connection.start()

    def on_model(self, manifest: Manifest) -> None:
        self._announce_online()

    def on_fix(self, event: FixEvent) -> None:
        self._publish(event.device)
        # The fix goes first, or `online` would vouch for the one that the broker kept from an earlier run.
        if event.is_arrival:
            self.announce(event.device.name)

    def _publish(self, device: Device) -> None:
        self._connection.publish(fix_message(device, self._station.manifest, self._gateway), wake=False)

    def flush(self) -> None:
        self._connection.flush()

    def on_silence(self, device: Device) -> None:
        self._publish(device)
        self.announce(device.name)

    def on_erased(self, device: Device) -> None:
        self._publish(device)
        if not device.online:
            self.announce(device.name)

    def on_deleted(self, name: str) -> None:
        """An empty message clears what the broker retains, and removes Home Assistant's entities."""
        self._connection.announce(topic(name, "fix"), partial(self._compose_removal, name))
        self._connection.publish(Message(topic(name, "fix"), "", True))

    def on_clock_set(self, seconds: float) -> None:
        # A device that is online gets its new dates with its next fix.
        for device in self._station.devices.snapshot():
            if not device.online and device.seen_moment is not None:
                self._publish(device)

    def wait_for_room(self) -> None:
        self._connection.wait_for_room()

    def tick(self) -> None:
        if time.monotonic() >= self._next_drop_report:
            self._report_drops()

    def close(self) -> bool:
        self._connection.close(self._say_farewell)
        self._report_drops()
        lost, unconfirmed = self._connection.lost, self._connection.unconfirmed
        if lost:
            _log.warning("%d fixes of this run never reached the broker", lost)
        if unconfirmed:
            _log.warning("%d fixes of this run may not have been delivered", unconfirmed)
        return not lost and not unconfirmed

    def _say_farewell(self) -> None:
        self._is_closing = True
        self._announce_online()

    def _announce_online(self) -> None:
        for device in self._station.devices.snapshot():
            if device.online or device.name in self._station.integrated:
                self.announce(device.name)

    def announce(self, name: str) -> None:
        self._connection.announce(topic(name, "fix"), partial(self._compose, name))

    def _compose(self, name: str) -> list[Message]:
        """The device's state at the moment of sending."""
        device, manifest = self._station.devices.get(name), self._station.manifest
        is_online = device is not None and device.online and not self._is_closing
        messages = []
        # The gateway counts as online while it is connected, even if its radio has failed.
        if name != self._gateway:
            messages.append(Message(topic(name, "availability"), "online" if is_online else "offline", True))
        if name in self._station.integrated:
            messages += self._without_entities(name)
        elif is_online and manifest and self._station.settings.discovery:
            configs = discovery_messages(short_name(name), self._gateway, manifest)
            messages += (_discovery_message(config, payload) for config, payload in configs.items())
        return messages

    def _compose_removal(self, name: str) -> list[Message]:
        availability = [] if name == self._gateway else [Message(topic(name, "availability"), "", True)]
        return [*self._without_entities(name), *availability]

    def _without_entities(self, name: str) -> list[Message]:
        configs = discovery_topics(short_name(name)).values() if self._station.settings.discovery else ()
        return [_discovery_message(config, "") for config in configs]

    def _queue_retained(self, delivery: Delivery) -> None:
        if len(delivery.payload) <= _MOST_FIX_BYTES and (device := self._read_retained(delivery)):
            self._station.inbox.add(device.name, Job(partial(self._restore, device)), len(delivery.payload))

    def _read_retained(self, delivery: Delivery) -> Device | None:
        """The device as an earlier run left it, of this gateway or of a share that held the tag then."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            (record,), name = decode(delivery.payload.decode()), device_in(delivery.topic)
            share, gateway = self._station.share, record["gateway"]
            if share.is_of_the_site(gateway) and share.holds(name):
                # A fix from before `last_known` was published is itself the last that is known.
                place = record.get("last_known") or (record if record["status"] == "ok" else None)
                reason = None if record["status"] == "ok" else str(record["reason"])
                fix = replace(_place_in(record, name), status="unknown" if reason else "ok", reason=reason)
                seen = _checked(record.get("last_seen"), _NUMBER)
                known = _place_in(place, name) if place else None
                # A release before this one kept a tag's own time, even if that was in the future.
                if known and known.time and seen and known.time > seen:
                    known = known.at(seen)
                return Device(name, fix, known, seen)
        return None

    def _restore(self, earlier: Device) -> None:
        # Each check of delivery brings the retained fix again, even on the way to erasing it.
        if earlier.name in self._station.follower.forgotten:
            return
        device = self._station.devices.get(earlier.name)
        if device is None:
            if earlier.last_known or not earlier.is_silent:
                self._station.follower.expect(earlier)
            if not earlier.is_silent:
                self.announce(earlier.name)  # a gateway that died has left it `online`
        elif earlier.last_known and not device.last_known:
            seen = device.last_seen or earlier.last_seen
            self._station.devices.put(
                device := replace(device, last_known=earlier.last_known, last_seen=seen)
            )
            if device.fix.time is not None:  # this run has published a fix that lacks it
                self._publish(device)

    def _report_drops(self) -> None:
        dropped, before = self._connection.dropped, self._reported_drops
        if dropped > before:
            self._reported_drops, self._next_drop_report = dropped, time.monotonic() + _DROP_REPORT_SECONDS
            _log.warning(
                "dropped the %d oldest fixes (%d so far): only %d may wait for the broker; see --queue",
                *(dropped - before, dropped, self._station.settings.queue),
            )


def _discovery_message(config: str, payload: str) -> Message:
    return Message(config, payload, True, "/".join([*config.split("/")[:2], "#"]))


def _place_in(record: Any, name: str) -> Fix:
    return Fix("ok", device=name, **{key: _checked(record.get(key), kinds) for key, kinds in _PLACE.items()})


def _checked(value: Any, kinds: tuple[type, ...]) -> Any:
    """Anyone who may write a fix's topic could have put anything there."""
    if value is not None and (type(value) not in kinds or not (isinstance(value, str) or abs(value) < 1e300)):
        raise ValueError(value)
    return value

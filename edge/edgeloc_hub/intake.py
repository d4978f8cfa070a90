"""The hub's ends of the station: scans that come over HTTP go in, and all that it locates comes out."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

from edgeloc.acceptance.judging import told_apart
from edgeloc.fix import Fix
from edgeloc.formats.records import Record
from edgeloc.gateway.devices import Device
from edgeloc.gateway.events import FixEvent, Sink
from edgeloc.gateway.following import NO_MODEL
from edgeloc.gateway.station import Station
from edgeloc.model.manifest import Manifest
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.scan import Scan
from edgeloc.surveying.answered import ShownFix
from edgeloc.tracking import MAX_DEVICES
from edgeloc_hub.access.rates import RateLimit
from edgeloc_hub.errors import HubError, TooManyError
from edgeloc_hub.feed import Events
from edgeloc_hub.history.store import History
from edgeloc_hub.shapes import check_name
from edgeloc_hub.site.presence import Presence
from edgeloc_hub.site.zones import ZoneIndex, Zones, floors_without_building
from edgeloc_hub.surveying.surveyor import Surveyor

SCANS_A_SECOND, SCAN_BURST = 20, 1000
"""Of one device. The burst lets a tag send what it kept while it was offline."""
NEW_DEVICES_A_SECOND, NEW_DEVICE_BURST = 20, 5000
"""From one address, so that made-up names cannot quickly push real devices out of the table."""

_READING_BYTES = 100
_QUICK_READINGS = 300
"""A larger scan is never located on the web server's thread, where it would hold up other requests."""


@dataclass(frozen=True)
class ScanAnswer:
    fix: Fix
    writes: Sequence[Future[None]] = ()
    """For a device that is being surveyed. The scan must not be acknowledged before these are done."""


@dataclass
class Intake(Sink):
    station: Station
    events: Events
    history: History
    zones: Zones
    presence: Presence
    surveyor: Surveyor

    def __post_init__(self) -> None:
        self._scans = RateLimit(SCANS_A_SECOND, SCAN_BURST)
        self._new_devices = RateLimit(NEW_DEVICES_A_SECOND, NEW_DEVICE_BURST)
        self._index = ZoneIndex(self.zones.all, ())
        self.fixes = {"ok": 0, "unknown": 0}
        """How many scans have been answered, by their fix's status."""
        self.last_tick: float | None = None
        """When the station last did its chores, on the monotonic clock."""

    def submit(self, record: Record, address: str, reveal_track: bool) -> Future[ScanAnswer]:
        """A scan that names no device is located, and nothing is kept of it."""
        device = record.scan.device
        if not self._scans.allows(f"from {address}" if device is None else f"of {device}"):
            raise TooManyError(f"a device may send {SCANS_A_SECOND} scans a second; send less often")
        work: Callable[[], ScanAnswer] = partial(self._answer, record, reveal_track)
        if device is None:
            work = lambda: ScanAnswer(self.station.follower.locate_alone(record.scan))  # noqa: E731
        elif not self.station.devices.get(device):
            self._admit(device, address)
        readings = len(record.scan.readings)
        return self.station.call(
            work, device or address, _READING_BYTES * readings, readings <= _QUICK_READINGS
        )

    def wait_for_packets(self) -> None:
        """Returns once the packets that were submitted are in the survey, if they count for it."""
        if self.surveyor.is_busy:
            self.station.call(lambda: None).result()
            self.surveyor.wait_for_writes()

    def on_model(self, manifest: Manifest) -> None:
        self._index = ZoneIndex(self.zones.all, floors_without_building(manifest.places.spaces))
        self.events.changed("models")

    def on_packets(self, items: list[Packet | ReceiverState]) -> None:
        if not self.surveyor.is_busy and ReceiverState not in map(type, items):
            # Outside a visit, a packet tells only that its receiver works, so one of each will do.
            items = list({item.receiver: item for item in items}.values())
        for item in items:
            if isinstance(item, Packet) and self.surveyor.is_correcting(item.device):
                heard = self._for_survey(Scan({item.receiver: item.rssi}, device=item.device))
                item = replace(item, rssi=heard.readings[item.receiver])
            self.surveyor.offer_packet(item)

    def on_fix(self, event: FixEvent) -> None:
        scan, device = event.scan, event.device
        fix, taken, manifest = device.dated_fix, event.taken, self.station.manifest
        self.fixes[fix.status] += 1
        shown = None
        if manifest and self.surveyor.is_testing(device.name):
            shown = ShownFix.of(fix, manifest.model_id, told_apart(manifest.places.spaces))
        if shown or scan.window is None or scan.beacons:  # A survey has the packets of any other scan.
            write = self.surveyor.offer(self._for_survey(scan.at(device.fix.time)), event.labels, shown)
            event.writes += [write] if write else []
        assert taken, "the hub's scans are all live"
        degrees = manifest is not None and manifest.frame.degrees
        self._send_fix(fix, device, is_fresh=not event.is_repeat)
        if fix.reason != NO_MODEL:
            self.history.add(fix, taken, degrees)
        if taken.correction:
            self.presence.restart_dwell(device.name)
        if self._index.zones is not self.zones.all:
            self._index = ZoneIndex(self.zones.all, self._index.unnamed)
        self.presence.update(device.name, fix, taken.date, self._index.near(fix), device.fix.time, degrees)

    def on_silence(self, device: Device) -> None:
        self._send_fix(device.fix, device, is_fresh=False)
        self.presence.leave_all(device.name, self.station.follower.read_clock().date, "silent")

    def on_deleted(self, name: str) -> None:
        self.presence.leave_all(name, self.station.follower.read_clock().date, "removed")

    def on_clock_set(self, seconds: float) -> None:
        self.presence.restart_dwell(None)
        self.events.changed("all")

    def tick(self) -> None:
        self.last_tick = time.monotonic()
        self.surveyor.tick(lambda name: not ((device := self.station.devices.get(name)) and device.online))
        now = self.station.follower.read_clock()
        for device in self.presence.unheard_since(now.moment - self.station.settings.timeout):
            self.presence.leave_all(device, now.date, "silent")

    def _for_survey(self, scan: Scan) -> Scan:
        """A correction comes from any tag, and a weak one's levels would match no other scan of that place.

        Training from anchors fits each tag's power itself, so it gets the levels as they were heard.
        """
        manifest = self.station.manifest
        if self.surveyor.is_correcting(scan.device) and manifest and "anchors" not in manifest.card:
            return self.station.follower.corrected(scan)
        return scan

    def _send_fix(self, fix: Fix, device: Device, is_fresh: bool) -> None:
        """Unless a fresh scan made the fix, a listener cannot tell when the device was last seen."""
        record = fix.to_json()
        self.events.send("fix", record if is_fresh else record | {"last_seen": device.last_seen})

    def _admit(self, device: str, address: str) -> None:
        if check_name(device) == self.station.name:
            raise HubError("that is the hub's own name; give the device another")
        if not self._new_devices.allows(address):
            raise TooManyError(f"an address may bring {NEW_DEVICES_A_SECOND} new devices a second")

    def _answer(self, record: Record, reveal_track: bool) -> ScanAnswer:
        scan, devices = record.scan, self.station.devices
        if (
            len(devices) >= MAX_DEVICES
            and not devices.get(scan.device or "")
            and devices.longest_silent().online
        ):
            raise TooManyError(f"{MAX_DEVICES:,} devices are online, which is the limit")
        event = self.station.locate(scan, record.place)
        # Anyone with the scan key can send under another device's name, and a smoothed fix would
        # tell them where that device has been.
        fix = event.device.dated_fix
        return ScanAnswer(fix if reveal_track else event.unsmoothed.at(fix.time), event.writes)

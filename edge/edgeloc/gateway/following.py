"""Follows each device from scan to scan, until it falls silent or is erased, and tells the sinks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from edgeloc.clocks import Clock, Now, TagClocks, Taken
from edgeloc.errors import ModelError, ScanError
from edgeloc.fix import Fix
from edgeloc.formats.records import ScanLabels
from edgeloc.gateway.devices import SILENCE, Device, DeviceTable
from edgeloc.gateway.events import NO_LABELS, FixEvent, Sink
from edgeloc.locator import Analysis, Locator
from edgeloc.scan import Scan
from edgeloc.tracking import MAX_DEVICES, Located, Tracker, repeat_key

NO_MODEL = "there is no model yet"
_ERASED = "its history was erased"
_ONLY_REPEATS = "it only repeats its last scan, as from a cache"


class Follower:
    """Only the station's thread may use it."""

    def __init__(self, own_name: str, clock: Clock, sinks: Callable[[], Iterable[Sink]]) -> None:
        self._own_name, self._clock, self._sinks = own_name, clock, sinks
        self._tag_clocks, self._jumped = TagClocks(), clock.now().jumped
        self._locator: Locator | None = None
        self._tracker: Tracker | None = None
        self.devices = DeviceTable()
        self.forgotten: deque[str] = deque(maxlen=MAX_DEVICES)
        """The devices whose places have been erased in this run."""

    def use(self, locator: Locator) -> None:
        """A new model may have another origin and other rooms, so no track carries over."""
        # The tracker has room to spare, so that the table alone decides who is forgotten.
        self._locator, self._tracker = locator, Tracker(locator, max_devices=2 * MAX_DEVICES)

    def analyse_ahead(self, scans: list[Scan]) -> tuple[Locator | None, Sequence[Analysis | None]]:
        """``Tracker.analyse_ahead``, and the locator that did it. This alone is for any thread."""
        tracker = self._tracker
        return (tracker.locator, tracker.analyse_ahead(scans)) if tracker else (None, [None] * len(scans))

    def prepare_each(self, scans: list[Scan]) -> Iterator[Located | None]:
        """``Tracker.prepare_each``. If a batch fails, the rest get None, and are tried one by one."""
        done = 0
        with suppress(ScanError, ModelError):
            for prepared in self._tracker.prepare_each(scans) if self._tracker else ():
                done += 1
                yield prepared
        yield from [None] * (len(scans) - done)

    def locate(self, scan: Scan, labels: ScanLabels, prepared: Located | None = None) -> FixEvent:
        name, now, key = scan.device or self._own_name, self.read_clock(), repeat_key(scan)
        scan, before = scan if scan.device else replace(scan, device=name), self.devices.get(name)
        # The table judges repeats, since it outlasts tracks and models.
        is_repeat = before is not None and key is not None and key == before.readings_hash
        taken = self._tag_clocks.date(name, _own_time(scan), now, is_repeat)
        if before and is_repeat:
            return self._answer_repeat(scan, labels, before, taken)
        return self._record(scan, *self._track_live(scan, taken, False, prepared), taken, key, labels)

    def replay(self, scan: Scan, prepared: Located | None) -> None:
        """Answers a recorded scan by its own time, and tells the sinks."""
        if self._tracker:
            tracked = self._tracker.follow(prepared or scan)
            self._record(scan, tracked.fix, tracked.analysis.fix)
        else:
            self._record(scan, fix := self.locate_alone(scan), fix)

    def time_out(self, timeout: float) -> None:
        """Declares silent the devices that have given no fresh scan for that many seconds."""
        while device := self.devices.awaited_since(self._clock.now().moment - timeout):
            self._declare_silent(device, f"{SILENCE} for {timeout:g} s")

    def read_clock(self) -> Now:
        """If the wall clock has been set, the devices are dated anew first."""
        now = self._clock.now()
        if seconds := now.jumped - self._jumped:
            self._jumped = now.jumped
            for device in self.devices.snapshot():
                self.devices.put(device.redated(seconds))
            for sink in self._sinks():
                sink.on_clock_set(seconds)
        return now

    def locate_alone(self, scan: Scan) -> Fix:
        """Answers a scan without its device's track, and tells nobody."""
        if self._locator:
            return self._locator.locate(scan)
        return Fix("unknown", heard=len(scan.readings), time=scan.time, device=scan.device, reason=NO_MODEL)

    def corrected(self, scan: Scan) -> Scan:
        """For its device's power, as far as that is known."""
        return self._tracker.corrected(scan) if self._tracker else scan

    def expect(self, device: Device) -> None:
        """Enters a device that has not scanned in this run. Unless it is silent, its timeout starts."""
        if not self.devices.get(device.name) and len(self.devices) < MAX_DEVICES:
            self.devices.put(device)
            if not device.is_silent:
                self.devices.start_timeout(device.name, self._clock.now().moment)

    def explain_silence(self, name: str, trouble: str) -> None:
        if device := self.devices.get(name):
            self.devices.put(replace(device, trouble=trouble))

    def erase(self, name: str) -> None:
        """Drops a device's track and last known place. One that is online stays so, and any other goes."""
        device = self.devices.get(name)
        if not (device and device.online):
            self.forget(name)
            return
        self._withdraw(replace(device, last_known=None, readings_hash=None, date=None), _ERASED)

    def forget(self, name: str) -> None:
        """Takes a device out of the table, and has the sinks withdraw its last known place."""
        if self.devices.get(name):
            self.devices.remove(name)
            self._tag_clocks.forget(name)
            self._withdraw(Device(name, Fix("unknown")), f"{SILENCE}: the device was removed")

    def delete(self, name: str) -> None:
        """Forgets a device, and has the sinks withdraw all that names it."""
        self.forget(name)
        for sink in self._sinks():
            sink.on_deleted(name)

    def _withdraw(self, device: Device, reason: str) -> None:
        self.forgotten.append(device.name)
        if self._tracker:
            self._tracker.forget(device.name)
        fix = Fix("unknown", time=self.read_clock().date, device=device.name, reason=reason)
        device = replace(device, fix=fix)
        if device.online:
            self.devices.put(device)
        for sink in self._sinks():
            sink.on_erased(device)

    def _track_live(
        self, scan: Scan, taken: Taken, is_repeat: bool, prepared: Located | None = None
    ) -> tuple[Fix, Fix]:
        """The track's fix, and that of the scan alone."""
        has_own_time = _own_time(scan) is not None
        # A Pi has no clock of its own, so the wall clock may jump by days once the network is up.
        if scan.time is None:
            scan = scan.at(taken.arrived.moment)
        if self._tracker:
            tracked = self._tracker.follow(prepared or scan, is_repeat)
            fix, alone = tracked.fix, tracked.analysis.fix
        else:
            fix = alone = self.locate_alone(scan)
        return (fix if has_own_time else fix.at(taken.date)), alone

    def _answer_repeat(self, scan: Scan, labels: ScanLabels, before: Device, taken: Taken) -> FixEvent:
        """A repeat neither resets the timeout nor ends a silence, since the device may have moved on."""
        trouble = before.trouble or _ONLY_REPEATS
        if not before.online:
            reason = f"{SILENCE}: {trouble}"
            silence = Fix("unknown", time=scan.time or taken.date, device=before.name, reason=reason)
            device = replace(before, fix=silence, date=taken.date)
            return FixEvent(scan, device, self.locate_alone(scan), is_repeat=True, taken=taken)
        fix, unsmoothed = self._track_live(scan, taken, is_repeat=True)
        self.devices.put(device := replace(before, fix=fix, trouble=trouble, date=taken.date))
        event = FixEvent(scan, device, unsmoothed, labels, is_repeat=True, taken=taken)
        for sink in self._sinks():
            sink.on_fix(event)
        return event

    def _record(
        self,
        scan: Scan,
        fix: Fix,
        unsmoothed: Fix,
        taken: Taken | None = None,
        readings_hash: int | None = None,
        labels: ScanLabels = NO_LABELS,
    ) -> FixEvent:
        name = fix.device or self._own_name
        before = self.devices.get(name)
        self.devices.put(device := Device.scanned(name, fix, before, taken, readings_hash))
        self.devices.start_timeout(name, (taken.arrived if taken else self._clock.now()).moment)
        event = FixEvent(
            scan, device, unsmoothed, labels, is_arrival=not (before and before.online), taken=taken
        )
        for sink in self._sinks():
            sink.on_fix(event)
        if len(self.devices) > MAX_DEVICES:
            reason = f"{SILENCE} since {MAX_DEVICES:,} other devices scanned"
            if self.devices.is_awaited((oldest := self.devices.longest_silent()).name):
                self._declare_silent(oldest, reason)
            self.devices.remove(oldest.name)
        return event

    def _declare_silent(self, device: Device, reason: str) -> None:
        if self._tracker:
            self._tracker.forget(device.fix.device)
        reason += f": {device.trouble}" if device.trouble else ""
        fix = Fix("unknown", time=self.read_clock().date, device=device.name, reason=reason)
        device = replace(self.devices.get(device.name) or device, fix=fix, online=False, date=fix.time)
        self.devices.put(device)
        self.devices.stop_timeout(device.name)
        for sink in self._sinks():
            sink.on_silence(device)


def _own_time(scan: Scan) -> float | None:
    """The time that a live scan's sender gave it. One that was joined from packets has the monotonic time."""
    return scan.time if scan.window is None else None

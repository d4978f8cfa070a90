"""The one table of devices: who is there, where each was last known to be, and who is forgotten."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, replace

from edgeloc.clocks import Taken
from edgeloc.fix import Fix

SILENCE = "no new scan"
"""How the reason begins in the fix of a device that has fallen silent."""


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    fix: Fix
    last_known: Fix | None = None
    """The last ``ok`` fix of a fresh scan. It outlasts silence and unknown places.

    Its time is when the scan was taken by the gateway's clock, whatever the tag's said.
    """
    last_seen: float | None = None
    """The gateway's wall time of the last fresh scan. In a replay, the scan's own time."""
    online: bool = False
    """It has scanned in this run, within the timeout."""
    readings_hash: int | None = None
    """Of the last fresh scan, by which to recognise a repeat."""
    trouble: str | None = None
    """Why no fresh scan comes, where that is known."""
    date: float | None = None
    """When the scan of ``fix`` was taken, by the gateway's clock. None unless it is of this live run."""
    seen_moment: float | None = None
    """``last_seen`` on the steady clock, if that was in this live run."""
    is_placed_in_this_run: bool = False
    """``last_known`` is of this live run, so it moves with the clock."""

    @classmethod
    def scanned(
        cls, name: str, fix: Fix, before: "Device | None", taken: Taken | None, readings_hash: int | None
    ) -> "Device":
        """A device after a fresh scan. Only a live scan has ``taken``."""
        seen, date, moment = fix.time, None, None
        if taken:
            seen, date, moment = taken.arrived.date, taken.date, taken.arrived.moment
        if fix.status == "ok":
            place: Fix | None = fix if date in (None, fix.time) else fix.at(date)
            is_of_this_run = taken is not None
        else:
            place, is_of_this_run = (
                (before.last_known, before.is_placed_in_this_run) if before else (None, False)
            )
        return cls(name, fix, place, seen, True, readings_hash, None, date, moment, is_of_this_run)

    @property
    def dated_fix(self) -> Fix:
        if self.date in (None, self.fix.time):
            return self.fix
        return self.fix.at(self.date)

    def redated(self, seconds: float) -> "Device":
        """After the wall clock was set forward by that much. What an earlier run dated stays."""
        device = self
        if self.date is not None:
            fix = self.fix.at(self.date + seconds) if self.fix.time == self.date else self.fix
            device = replace(device, fix=fix, date=self.date + seconds)
        if self.seen_moment is not None and self.last_seen is not None:
            device = replace(device, last_seen=self.last_seen + seconds)
        if self.is_placed_in_this_run and (place := self.last_known) and place.time is not None:
            device = replace(device, last_known=place.at(place.time + seconds))
        return device

    @property
    def is_silent(self) -> bool:
        return (self.fix.reason or "").startswith(SILENCE)


class DeviceTable:
    """The station's thread writes it, and any thread may read it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._devices: dict[str, Device] = {}
        self._awaited: OrderedDict[str, float] = OrderedDict()
        """Since when each device's next scan is awaited, on the monotonic clock. The longest comes first."""
        self._silent: OrderedDict[str, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._devices)

    def get(self, name: str) -> Device | None:
        return self._devices.get(name)

    def snapshot(self) -> list[Device]:
        with self._lock:
            return list(self._devices.values())

    def put(self, device: Device) -> None:
        """Stores a device and leaves its timeout as it is. A new one counts as silent."""
        with self._lock:
            self._devices[device.name] = device
        if device.name not in self._awaited:
            self._silent[device.name] = None

    def start_timeout(self, name: str, now: float) -> None:
        self._silent.pop(name, None)
        self._awaited[name] = now
        self._awaited.move_to_end(name)

    def stop_timeout(self, name: str) -> None:
        del self._awaited[name]
        self._silent[name] = None

    def is_awaited(self, name: str) -> bool:
        return name in self._awaited

    def awaited_since(self, moment: float) -> Device | None:
        """A device that has not scanned after that moment, and has not yet been declared silent."""
        for name, since in self._awaited.items():
            return self._devices[name] if since <= moment else None
        return None

    def longest_silent(self) -> Device:
        return self._devices[next(iter(self._silent or self._awaited))]

    def remove(self, name: str) -> None:
        self._awaited.pop(name, None)
        self._silent.pop(name, None)
        with self._lock:
            self._devices.pop(name, None)

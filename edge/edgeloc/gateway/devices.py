"""The one table of devices: who is there, where each was last known to be, and who is forgotten."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

from edgeloc.fix import Fix

SILENCE = "no new scan"
"""How the reason begins in the fix of a device that has fallen silent."""


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    fix: Fix
    last_known: Fix | None = None
    """The last ``ok`` fix of a fresh scan. It outlasts silence and unknown places."""
    last_seen: float | None = None
    """The gateway's wall time of the last fresh scan. In a replay, the scan's own time."""
    online: bool = False
    """It has scanned in this run, within the timeout."""
    readings_hash: int | None = None
    """Of the last fresh scan, by which to recognise a repeat."""
    trouble: str | None = None
    """Why no fresh scan comes, where that is known."""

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

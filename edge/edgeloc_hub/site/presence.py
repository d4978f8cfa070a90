"""Which devices are in which zones, and the events of entering and leaving."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from edgeloc.fix import Fix
from edgeloc_hub.site.zones import DrawnZone

Reason: TypeAlias = Literal["unknown", "silent", "removed"]


@dataclass(frozen=True)
class ZoneEvent:
    event: Literal["enter", "leave", "test"]
    device: str
    name: str | None
    """The device's name in the hub."""
    zone: str
    zone_id: str
    kind: str
    time: float
    reason: Reason | None = None
    """Why a device left without being seen elsewhere."""


@dataclass
class _Whereabouts:
    inside: dict[str, DrawnZone] = field(default_factory=dict)
    doubts: dict[str, float] = field(default_factory=dict)
    """For each zone on which the latest fixes all disagree with ``inside``, the time of the first."""


class Presence:
    """Dwell is measured on the fixes' own clock, so one stray fix and a pause never make an event."""

    def __init__(self, name_of: Callable[[str], str | None], tell: Callable[[ZoneEvent], None]) -> None:
        self._name_of, self._tell = name_of, tell
        self._devices: dict[str, _Whereabouts] = {}
        self._lock = threading.Lock()

    def zones_of(self, device: str) -> list[str]:
        with self._lock:
            return list(self._devices[device].inside) if device in self._devices else []

    def update(self, device: str, fix: Fix, now: float, zones: Sequence[DrawnZone]) -> None:
        holding = {zone.id: zone for zone in zones if zone.holds(fix)} if fix.status == "ok" else {}
        with self._lock:
            state = self._devices.setdefault(device, _Whereabouts())
            leaving = [zone for zone_id, zone in state.inside.items() if zone_id not in holding]
            entering = [zone for zone_id, zone in holding.items() if zone_id not in state.inside]
            doubts, state.doubts = state.doubts, {}
            for zone in (*leaving, *entering):
                since = min(doubts.get(zone.id, now), now)
                if now - since < zone.dwell:
                    state.doubts[zone.id] = since
                elif zone.id in holding:
                    state.inside[zone.id] = zone
                    self._send("enter", device, zone, now, None)
                else:
                    del state.inside[zone.id]
                    self._send("leave", device, zone, now, None if fix.status == "ok" else "unknown")

    def leave_all(self, device: str, now: float, reason: Reason) -> None:
        with self._lock:
            for zone in self._devices.pop(device, _Whereabouts()).inside.values():
                self._send("leave", device, zone, now, reason)

    def use_zones(self, zones: Sequence[DrawnZone], now: float) -> None:
        """After the owner has changed or removed some."""
        by_id = {zone.id: zone for zone in zones}
        with self._lock:
            for device, state in self._devices.items():
                for zone_id in state.inside.keys() - by_id.keys():
                    self._send("leave", device, state.inside[zone_id], now, "removed")
                state.inside = {zone_id: by_id[zone_id] for zone_id in state.inside if zone_id in by_id}

    def _send(
        self,
        event: Literal["enter", "leave"],
        device: str,
        zone: DrawnZone,
        now: float,
        reason: Reason | None,
    ) -> None:
        self._tell(
            ZoneEvent(event, device, self._name_of(device), zone.name, zone.id, zone.kind, now, reason)
        )

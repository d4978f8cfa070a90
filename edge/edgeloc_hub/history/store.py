"""The fixes in the database. They are written in batches, so that no scan waits for the disk."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, TypeAlias

from edgeloc.fix import Fix
from edgeloc_hub.database import Database
from edgeloc_hub.errors import DiskError
from edgeloc_hub.settings import StoredSettings

_log = logging.getLogger(__name__)

FixRecord: TypeAlias = dict[str, Any]
"""What ``Fix.to_json`` gives. Making a Fix of each row first would slow an export."""

FIELDS = tuple(field.name for field in fields(Fix))

_DAY = 86400
_BATCH = 2000
_MOST_WAITING = 50_000
_PRUNE_SECONDS = 60
_COLUMNS = [name for name in FIELDS if name != "device"]
_INSERT = (
    f"INSERT INTO fixes (device_id, arrived, {', '.join(_COLUMNS)}) "
    f"SELECT id, ?, {', '.join('?' * len(_COLUMNS))} FROM devices WHERE device = ?"
)
_values = attrgetter(*_COLUMNS, "device")
_FIXES = "fixes JOIN devices ON devices.id = device_id"


@dataclass(frozen=True)
class LastSeen:
    device: str
    arrived: float
    last_known: Fix | None


class History:
    """A fix is found by its own time, and expires by when it arrived, since a tag's clock may be wrong."""

    def __init__(self, database: Database, settings: StoredSettings) -> None:
        self._database, self._settings = database, settings
        self._waiting: deque[tuple[Any, ...]] = deque(maxlen=_MOST_WAITING)
        self._flushing = threading.Lock()
        self._next_prune = 0.0
        self.trouble: str | None = None
        """Why the latest fixes could not be stored."""

    def add(self, fix: Fix) -> None:
        if self._settings.now.history_days:
            self._waiting.append((int(time.time()), *_values(fix)))

    def flush(self) -> None:
        """Fixes that the disk does not take are lost, so that memory stays bounded."""
        with self._flushing:
            rows = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if not rows:
                return
            try:
                with self._database.transaction() as connection:
                    devices = {row[-1:] for row in rows}
                    connection.executemany("INSERT OR IGNORE INTO devices (device) VALUES (?)", devices)
                    connection.executemany(_INSERT, rows)
            except DiskError as error:
                self._report(error)
                return
            if self.trouble:
                _log.info("history is being kept again")
            self.trouble = None

    def do_chores(self) -> None:
        """Call it often. It deletes one batch at a time, so that new fixes never wait long."""
        self.flush()
        try:
            if self._database.size() > self._settings.now.history_megabytes * 1e6:
                self._delete_oldest(math.inf)
            elif time.monotonic() >= self._next_prune and not self._delete_oldest(self._cutoff()):
                self._next_prune = time.monotonic() + _PRUNE_SECONDS
                self._forget_devices_without_fixes()
        except DiskError as error:
            self._report(error)

    def records(self, device: str, since: float, until: float) -> Iterator[list[FixRecord]]:
        """In batches, oldest first. Both limits are included."""
        self.flush()
        query = (
            f"SELECT id, {', '.join(_COLUMNS)} FROM fixes "
            "WHERE device_id = (SELECT id FROM devices WHERE device = ?) AND time BETWEEN ? AND ? "
            f"AND (time > ? OR id > ?) AND arrived >= ? ORDER BY time, id LIMIT {_BATCH}"
        )
        last_id = 0
        while rows := self._database.read(query, [device, since, until, since, last_id, self._cutoff()]):
            yield (batch := [_record(device, row) for row in rows])
            since, last_id = batch[-1]["time"], rows[-1][0]

    def devices(self) -> list[str]:
        self.flush()
        return [device for (device,) in self._database.read("SELECT device FROM devices ORDER BY device")]

    def at(self, moment: float, timeout: float) -> list[Fix]:
        """Each device's latest fix at a moment, unless it had been silent for ``timeout`` by then."""
        self.flush()
        latest = (
            "SELECT (SELECT id FROM fixes WHERE device_id = devices.id AND time BETWEEN ? AND ? "
            "ORDER BY time DESC, id DESC LIMIT 1) FROM devices"
        )
        query = f"SELECT {', '.join(FIELDS)} FROM {_FIXES} WHERE fixes.id IN ({latest}) AND arrived >= ?"
        rows = self._database.read(f"{query} ORDER BY device", [moment - timeout, moment, self._cutoff()])
        return [Fix(*row) for row in rows]

    def last_seen(self) -> list[LastSeen]:
        """The longest silent first."""
        latest = "SELECT id FROM fixes WHERE device_id = devices.id {} ORDER BY time DESC, id DESC LIMIT 1"
        query = (
            f"SELECT {{}} FROM {_FIXES} WHERE fixes.id IN (SELECT ({latest}) FROM devices) AND arrived >= ?"
        )
        rows = self._database.read(query.format(", ".join(FIELDS), "AND status = 'ok'"), [self._cutoff()])
        known = {fix.device: fix for fix in (Fix(*row) for row in rows)}
        rows = self._database.read(query.format("device, arrived", "") + " ORDER BY 2", [self._cutoff()])
        return [LastSeen(device, arrived, known.get(device)) for device, arrived in rows]

    def erase(self, device: str | None = None) -> None:
        """Of one device, or of all."""
        self.flush()
        if device is None:
            self._database.write("DELETE FROM fixes")
        else:
            some = f"SELECT fixes.id FROM {_FIXES} WHERE device = ? LIMIT {_BATCH}"
            while self._database.write(f"DELETE FROM fixes WHERE id IN ({some})", [device]) == _BATCH:
                self.flush()
        self._forget_devices_without_fixes()
        self._database.empty_journal()

    def _cutoff(self) -> float:
        return time.time() - self._settings.now.history_days * _DAY

    def _delete_oldest(self, before: float) -> int:
        oldest = f"SELECT id FROM fixes ORDER BY id LIMIT {_BATCH}"
        return self._database.write(f"DELETE FROM fixes WHERE id IN ({oldest}) AND arrived < ?", [before])

    def _forget_devices_without_fixes(self) -> None:
        self._database.write(
            "DELETE FROM devices WHERE name ISNULL "
            "AND NOT EXISTS (SELECT * FROM fixes WHERE device_id = devices.id)"
        )

    def _report(self, error: DiskError) -> None:
        if not self.trouble:
            _log.warning("history is not being kept, but fixes go on: %s", error)
        self.trouble = str(error)


def _record(device: str, row: tuple[Any, ...]) -> FixRecord:
    _, status, building, floor, room, x, y, radius, confidence, heard, known, moment, reason = row
    record = {
        "status": status,
        "building": building,
        "floor": floor,
        "room": room,
        "x": x,
        "y": y,
        "radius": radius,
        "confidence": confidence,
        "heard": heard,
        "known": known,
        "time": moment,
        "device": device,
    }
    return record if reason is None else record | {"reason": reason}

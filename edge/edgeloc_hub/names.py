"""The names that the owner gives to devices."""

import threading

from edgeloc.tracking import MAX_DEVICES
from edgeloc_hub.database import Database
from edgeloc_hub.errors import ConflictError


class Names:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._names: dict[str, str] = dict(
            database.read("SELECT device, name FROM devices WHERE name NOTNULL")
        )

    def get(self, device: str) -> str | None:
        return self._names.get(device)

    def set(self, device: str, name: str | None) -> None:
        with self._lock:
            if name is None:
                self._database.write("UPDATE devices SET name = NULL WHERE device = ?", [device])
                self._names.pop(device, None)
                return
            if device not in self._names and len(self._names) >= MAX_DEVICES:
                raise ConflictError(f"{MAX_DEVICES:,} devices have names, which is the limit; remove some")
            self._database.write(
                "INSERT INTO devices (device, name) VALUES (?, ?) "
                "ON CONFLICT (device) DO UPDATE SET name = excluded.name",
                [device, name],
            )
            self._names[device] = name

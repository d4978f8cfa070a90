"""Keeps fixes in the database. They are written in batches, so that no scan waits for the disk.

New fixes lie together, and are sorted by device only now and then, since sorting each batch would rewrite a
page of the disk for every fix. They are kept as they are for a while, and are then folded into stays.
"""

import logging
import math
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, groupby
from operator import attrgetter, itemgetter
from typing import Any

from edgeloc.clocks import Taken
from edgeloc.fix import Fix
from edgeloc.gateway.sample import DAY
from edgeloc_hub.database import Database
from edgeloc_hub.errors import DiskError
from edgeloc_hub.history import pruning
from edgeloc_hub.history.reading import COLUMNS, LastSeen, Reader
from edgeloc_hub.history.stays import FixRecord, StoredFix, pack
from edgeloc_hub.settings import StoredSettings
from edgeloc_hub.site.room_names import Renamed
from edgeloc_hub.timeline import Timeline

_log = logging.getLogger(__name__)

EXACT_SECONDS = 300
"""Younger fixes are not folded, so trails keep every step, and a tag's clock has time to show its error."""
FOLD_SECONDS = 1800
"""A device's fixes are folded once the oldest is this old. Smaller blocks would compress less well."""

_FOLD_BATCH = 2000
_MOST_WAITING = 50_000
_PRUNE_SECONDS = 60
_SORT_SECONDS = 20
_MARKS = ", ".join("?" * len(StoredFix._fields))
_APPEND = f"INSERT INTO fixes VALUES (0, ?, ?, ?, ?, ?, {_MARKS}, ?)"
_UNSORTED = "FROM fixes WHERE device_id = 0"
_CORRECT = (
    "UPDATE fixes SET time = min(doubtful_time + :error, arrived + :lead), doubtful_time = NULL "
    "WHERE device_id = (SELECT id FROM devices WHERE device = :device) AND run = :run "
    "AND doubtful_time NOTNULL AND arrived BETWEEN :since AND :until"
)
_all_but_time = attrgetter(*StoredFix._fields[1:], "device")


class History:
    """A fix is found by when its scan was taken, and expires by when it arrived."""

    def __init__(
        self,
        database: Database,
        settings: StoredSettings,
        timeline: Timeline,
        timeout: float,
        renamings: Callable[[], Sequence[Renamed]] = tuple,
    ) -> None:
        self._renamings = renamings
        self._database, self._settings, self._timeline, self._timeout = database, settings, timeline, timeout
        self._waiting: deque[tuple[Any, ...]] = deque(maxlen=_MOST_WAITING)
        self._corrections: deque[dict[str, object]] = deque(maxlen=_MOST_WAITING)
        self._numbers = count()
        self._writing = threading.Lock()
        self._unfolded: dict[str, float] = dict(
            database.read(
                "SELECT device, min(arrived) FROM fixes JOIN devices ON devices.id = device_id "
                "GROUP BY device_id"
            )
        )
        """For each device, the running time from which its fixes are yet to be folded."""
        self._has_unsorted = bool(database.read(f"SELECT 1 {_UNSORTED} LIMIT 1"))
        self._next_sort = self._next_prune = -math.inf
        self.trouble: str | None = None
        """Why the latest fixes could not be stored."""

    def add(self, fix: Fix, taken: Taken | None = None, degrees: bool = False) -> None:
        """Without ``taken``, the fix's time is its date. With ``degrees``, x and y are in degrees."""
        if not self._settings.now.history_days:
            return
        if taken is None:
            now = self._timeline.clock.now()
            taken = Taken(now, now.moment, now.date if fix.time is None else fix.time)
        now, run = taken.arrived, self._timeline.run_id
        arrived, filed = self._timeline.running_time(now.moment), taken.date - now.jumped
        self._waiting.append(
            (run, next(self._numbers), arrived, taken.doubtful_time, degrees, filed, *_all_but_time(fix))
        )
        if correction := taken.correction:
            span = {"since": self._timeline.running_time(correction.since), "until": arrived}
            clocks = {"error": correction.error - now.jumped, "lead": now.date - now.jumped - arrived}
            self._corrections.append({"device": fix.device, "run": run, **span, **clocks})

    def flush(self, is_sort_due: bool = True) -> None:
        """Fixes that the disk does not take are lost, so that memory stays bounded."""
        with self._writing:
            corrections = [self._corrections.popleft() for _ in range(len(self._corrections))]
            rows = [self._waiting.popleft() for _ in range(len(self._waiting))]
            sorts = is_sort_due or bool(corrections)
            if not (rows or corrections or (sorts and self._has_unsorted)):
                return
            try:
                with self._database.transaction() as connection:
                    self._timeline.save(connection)
                    connection.executemany(_APPEND, rows)
                    first_arrivals = _sort(connection) if sorts else {}
                    connection.executemany(_CORRECT, corrections)
            except DiskError as error:
                self._report(error)
                return
            self._has_unsorted = not sorts
            if sorts:
                self._unfolded = first_arrivals | self._unfolded
                self._next_sort = self._timeline.running_time() + _SORT_SECONDS
            if self.trouble:
                _log.info("history is being kept again")
            self.trouble = None

    def do_chores(self) -> bool:
        """Call it often. It does one batch, so new fixes never wait long. True if it may have more."""
        now, megabytes = self._timeline.running_time(), self._settings.now.history_megabytes
        self.flush(is_sort_due=now >= self._next_sort)
        try:
            if self._database.size() > megabytes * 1e6:
                # Where the latest fixes alone would fill the size, folding them loses less than a cut.
                is_crowded = pruning.latest_bytes(self._database) > megabytes * 1e6 / 4
                with self._database.reserve.lent():
                    return (is_crowded and self._fold(now, now)) or pruning.cut(self._database, megabytes)
            cutoff = self._cutoff()
            if self._fold(max(now - FOLD_SECONDS, cutoff), max(now - EXACT_SECONDS, cutoff)):
                return True
            if now >= self._next_prune:
                with self._database.reserve.lent():
                    with self._database.transaction() as connection:
                        self._timeline.save(connection)
                    if pruning.expire(self._database, cutoff):
                        return True
                self._next_prune = now + _PRUNE_SECONDS
        except DiskError as error:
            self._report(error)
        return False

    def close(self) -> None:
        self.flush()
        try:
            with self._database.transaction() as connection:
                self._timeline.save(connection)
        except DiskError as error:
            self._report(error)

    def records(self, device: str, since: float, until: float) -> Iterator[list[FixRecord]]:
        """In batches, oldest first. Both limits are included."""
        return self.records_of_each([device], since, until)

    def records_of_each(
        self, devices: Iterable[str], since: float, until: float
    ) -> Iterator[list[FixRecord]]:
        """Device by device. They share a reader, since making one sorts the new fixes of every device."""
        reader = self._reader()
        for device in devices:
            yield from reader.records(device, since, until)

    def at(self, moment: float) -> list[Fix]:
        return self._reader().at(moment)

    def last_seen(self) -> list[LastSeen]:
        return self._reader().last_seen()

    def devices(self) -> list[str]:
        self.flush()
        return [device for (device,) in self._database.read("SELECT device FROM devices ORDER BY device")]

    def days_after_cut(self) -> float | None:
        """How many days history reaches back, if its size has cut it short of the days that were asked."""
        for megabytes, arrived in self._database.read("SELECT megabytes, arrived FROM size_cut"):
            if megabytes >= self._settings.now.history_megabytes and arrived > self._cutoff():
                return float(self._timeline.running_time() - arrived) / DAY
        return None

    def erase(self, device: str | None = None) -> None:
        """The fixes and events of one device, or of all."""
        self.flush()
        while pruning.erase(self._database, device):
            if device is not None:
                self.flush()
        self._database.empty_journal()

    def _reader(self) -> Reader:
        self.flush()
        age = self._settings.now.history_days * DAY
        return Reader(self._database, self._timeline, age, self._timeout, self._renamings())

    def _cutoff(self) -> float:
        return self._timeline.cutoff(self._settings.now.history_days * DAY)

    def _fold(self, due: float, until: float) -> bool:
        """Folds up to ``until`` for some devices that have a fix from before ``due``. False if none has."""
        with self._writing:
            if not (devices := [device for device, since in self._unfolded.items() if since < due]):
                return False
            folded = 0
            while devices and folded < _FOLD_BATCH:
                with self._database.transaction() as connection:
                    fixes, rest = _fold(connection, device := devices.pop(), until, self._timeout)
                folded += fixes + 1
                if rest is None:
                    del self._unfolded[device]
                else:
                    self._unfolded[device] = rest
            return True

    def _report(self, error: DiskError) -> None:
        if not self.trouble:
            _log.warning("history is not being kept, but fixes go on: %s", error)
        self.trouble = str(error)


def _sort(connection: sqlite3.Connection) -> dict[str, float]:
    """No reader finds a fix before this. Returns the arrival of each device's oldest new fix."""
    first_arrivals = dict(connection.execute(f"SELECT unsorted, min(arrived) {_UNSORTED} GROUP BY unsorted"))
    connection.executemany("INSERT OR IGNORE INTO devices (device) VALUES (?)", zip(first_arrivals))
    connection.execute(
        f"INSERT INTO fixes SELECT id, run, number, arrived, doubtful_time, degrees, {COLUMNS}, NULL "
        "FROM fixes CROSS JOIN devices ON device = unsorted WHERE device_id = 0 ORDER BY id, run, time"
    )
    connection.execute(f"DELETE {_UNSORTED}")
    return first_arrivals


def _fold(
    connection: sqlite3.Connection, device: str, until: float, timeout: float
) -> tuple[int, float | None]:
    """Returns how many fixes it folded, and the arrival of the oldest that is left."""
    own = "FROM fixes WHERE device_id = (SELECT id FROM devices WHERE device = ?)"
    query = (
        f"SELECT device_id, run, degrees, arrived, {COLUMNS} {own} AND arrived < ? ORDER BY run, time, number"
    )
    rows = connection.execute(query, [device, until]).fetchall()
    for (device_id, run, degrees), group in groupby(rows, itemgetter(0, 1, 2)):
        some = list(group)
        arrived = max(map(itemgetter(3), some))
        for block in pack([StoredFix._make(row[4:]) for row in some], degrees, timeout):
            values = [device_id, run, arrived, block.first, block.last, block.content]
            connection.execute("INSERT INTO stays VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
    # The last fix of each status is kept exactly, for the list of devices after a restart.
    for row in {row[5]: row for row in sorted(rows, key=itemgetter(3))}.values():
        connection.execute(f"REPLACE INTO last_fixes VALUES (?, ?, ?, {_MARKS})", [*row[:2], *row[3:]])
    connection.execute(f"DELETE {own} AND arrived < ?", [device, until])
    ((rest,),) = connection.execute(f"SELECT min(arrived) {own}", [device])
    return len(rows), rest

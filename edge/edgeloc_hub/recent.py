"""The station's sample of recent scans, for health and for retraining."""

import io
import json
import time
from collections.abc import Container
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgeloc.formats import read_scans
from edgeloc.gateway.sinks.keeper import Keeper, KeeperSink
from edgeloc.gateway.station import Station
from edgeloc.health import Health, check_health
from edgeloc.scan import Scan
from edgeloc_hub.errors import ConflictError, DiskError

_REUSE_SECONDS = 60
_MANY_SCANS = 3000
"""A check of so many takes seconds on a Pi, and a minute of new scans seldom changes its verdict."""


class _Checked(NamedTuple):
    health: Health
    moment: float
    premises: object
    """All that the findings rest on, beside the scans."""


class RecentScans:
    """A sample tells where devices were, so the hub's own is off whenever history is."""

    def __init__(self, station: Station, own_path: Path, held_out: Container[str | None]) -> None:
        self._station = station
        self._is_own = station.settings.keep_scans == own_path
        self._sink = next(sink for sink in station.sinks if isinstance(sink, KeeperSink))
        self._sink.held_out = held_out
        self._checked: _Checked | None = None

    @property
    def is_kept(self) -> bool:
        return self._sink.is_on and self._sink.keeper is not None

    @property
    def watched(self) -> float:
        return self._keeper().watched

    def switch(self, is_on: bool) -> None:
        """On the station's thread, or before it runs."""
        if self._is_own and is_on != self._sink.is_on:
            self._sink.is_on = is_on
            if not is_on and self._sink.keeper:
                self._sink.keeper.forget(None)
            self._checked = None

    def anonymise(self, seconds: float, before: float) -> None:
        """On the station's thread. Retraining needs old scans, but not whose they were.

        ``before`` is the date that is ``seconds`` ago by the timeline, which no wrong clock moves.
        """
        if self._is_own and self._sink.keeper:
            self._sink.keeper.anonymise(seconds, before + seconds, time.monotonic())

    def save(self) -> Future[object]:
        return self._station.call(self._sink.keeper.save if self._sink.keeper else lambda: None)

    def content(self, since: float = -1.0) -> bytes:
        """JSON Lines, oldest first, for training."""
        return b"".join(map(self._under_old_names, self._lines(since)))

    def latest(self, count: int = 0, since: float = -1.0) -> list[Scan]:
        """Oldest first, from after ``since`` seconds of watching. Without ``count``, all of those."""
        content = b"".join(self._lines(since)[-count:])
        items = read_scans(io.BytesIO(content), "the sample", self._station.signal)
        return [self._station.under_old_names(item) for item in items if isinstance(item, Scan)]

    def health(self, since: float = -1.0, may_reuse: bool = False) -> Health:
        """With ``may_reuse``, the last minute's findings on a large sample will do."""
        if (manifest := self._station.manifest) is None:
            raise ConflictError("there is no model yet to compare recent scans with; train one first")
        live, now = self._station.receivers(), time.monotonic()
        states = [(one.receiver, one.state == "offline", one.fault) for one in live]
        premises, last = (self._station.renaming, states, since), self._checked
        if may_reuse and last and last.premises == premises and now < last.moment + _REUSE_SECONDS:
            return last.health
        health = check_health(manifest, self.latest(since=since), live)
        if health.scans >= _MANY_SCANS and since < 0:
            self._checked = _Checked(health, now, premises)
        return health

    def erase(self, device: str | None) -> None:
        keeper, self._checked = self._sink.keeper, None
        if keeper and not self._station.call(lambda: keeper.forget(device)).result():
            raise DiskError(
                "the recent scans could not be erased from the disk; free some space, and try again"
            )

    def _lines(self, since: float = -1.0) -> list[bytes]:
        if not self._sink.is_on:
            raise ConflictError("history is off, so no recent scans are kept; switch it on")
        return self._station.call(partial(self._keeper().content, since)).result().splitlines(keepends=True)

    def _under_old_names(self, line: bytes) -> bytes:
        """Training would take a receiver's new name for one more receiver, which then never speaks."""
        scan = Scan.from_json(record := json.loads(line), "csi")
        if (renamed := self._station.under_old_names(scan)) is scan:
            return line
        return json.dumps(renamed.to_json() | {"kept": record["kept"]}).encode() + b"\n"

    def _keeper(self) -> Keeper:
        if self._sink.keeper is None:
            raise ConflictError("the file of recent scans could not be read; see the hub's log")
        return self._sink.keeper

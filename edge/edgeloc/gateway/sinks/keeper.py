"""Keeps the gateway's sample of scans in a file, with few writes to the card.

Each line is a scan with one more key, ``kept``. It marks the file as a sample, and lets the next run go on.
"""

import errno
import logging
import os
import time
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from pathlib import Path

from edgeloc.clocks import EARLIEST_DATE
from edgeloc.errors import SettingsError
from edgeloc.files import stamp, write_atomically
from edgeloc.formats.strict_json import decode
from edgeloc.gateway.events import FixEvent, Sink
from edgeloc.gateway.sample import DAY, KeptScan, Period, Sample
from edgeloc.gateway.settings import SERVICE_SCANS
from edgeloc.gateway.station import Station
from edgeloc.scan import Scan
from edgeloc.tracking import MAX_DEVICES
from edgeloc.words import counted

_log = logging.getLogger(__name__)

FIRST_SAVE_SECONDS = 600
"""The wait doubles after each save. So a gateway that often loses its power still keeps something."""
LONGEST_SAVE_SECONDS = 6 * 3600

_PRIVATE = 0o600
_MOST_FILE_BYTES = 64 * 2**20
_KEYS = {"readings", "time", "device", "beacons", "offline", "faults", "kept"}


@dataclass(frozen=True)
class _Moment:
    time: float
    watched: float


class Keeper:
    """Once it is open, no trouble with the file raises: fixes matter more than the sample."""

    def __init__(self, path: Path, periods: list[Period], now: float) -> None:
        """``now`` is on the monotonic clock, here and in every method."""
        self._path, self._sample = path, Sample(periods)
        latest = max((scan.watched for period in periods for scan in period.scans), default=0.0)
        self._watched = self._watched_before = latest
        self._offset = latest - now
        """Turns the monotonic clock into the seconds watched."""
        self._replayed: dict[str | None, _Moment] = {}
        self._wait = FIRST_SAVE_SECONDS
        self._next_save = now + self._wait
        self._has_news = False
        self._stamp = stamp(path)

    @property
    def watched(self) -> float:
        """The seconds that the gateway had watched, over all runs, when the latest scan came."""
        return self._watched

    def add(self, scan: Scan, now: float) -> None:
        self._watched = now + self._offset
        self._sample.add(scan, self._watched)
        self._has_news = True

    def add_replayed(self, scan: Scan, now: float) -> None:
        """A replay runs faster than life, so the steps in each device's own times count as time watched."""
        if scan.time is not None:
            if before := self._replayed.get(scan.device):
                step = min(max(scan.time - before.time, 0), DAY)
                self._offset = max(self._offset, before.watched + step - now)
            elif len(self._replayed) >= MAX_DEVICES:
                self._replayed.clear()
            self._replayed[scan.device] = _Moment(scan.time, now + self._offset)
        self.add(scan, now)

    def forget(self, device: str | None) -> bool:
        """Erases one device's scans, or with None all, from the file too. False if the write failed."""
        self._sample.forget(device)
        self._has_news = True
        return self.save()

    def redate(self, seconds: float) -> None:
        """The wall clock was set forward by that much, so this run's scans move with it."""
        self._sample.redate(self._watched_before, seconds)
        self._has_news |= self._watched > self._watched_before

    def anonymise(self, seconds: float, wall: float, now: float) -> None:
        """Leaves no device's name on a scan that is older than ``seconds``, by either clock."""

        def age_by_date(scan: KeptScan) -> float:
            """Only a stop makes a scan older than the time watched, and only a set clock shows that."""
            is_dated = scan.watched <= self._watched_before and (scan.time or 0) >= EARLIEST_DATE
            return wall - (scan.time or 0) if is_dated else 0

        def older_than(age: float) -> Callable[[KeptScan], bool]:
            return lambda scan: max(age_by_date(scan), now + self._offset - scan.watched) > age

        if self._sample.has_named(older_than(seconds)):
            # Those that are nearly as old go too, so that the file is rewritten about once a day.
            self._sample.anonymise(older_than(max(seconds - DAY, seconds / 2)))
            self._has_news = True
            self.save()

    def save_if_due(self, now: float) -> None:
        if self._has_news and now >= self._next_save:
            self._wait = min(2 * self._wait, LONGEST_SAVE_SECONDS)
            self._next_save = now + self._wait
            self.save()

    def save(self) -> bool:
        """False if it failed. The scans then stay in memory for the next try."""
        if not self._has_news:
            return True
        try:
            if stamp(self._path) != self._stamp:
                # Something else has been put there, which must not be overwritten unless it is a sample.
                read_sample(self._path)
            write_atomically(self._path, self.content(), None if self._path.exists() else _PRIVATE)
        except (OSError, SettingsError) as error:
            _log.warning("the scans were not saved: %s", _explain(self._path, error))
            return False
        self._stamp, self._has_news = stamp(self._path), False
        return True

    def content(self, since: float = -1.0) -> bytes:
        """What the file would hold if it were saved now, from after ``since`` seconds of watching."""
        rows = [(one, scan) for one in self._sample.periods() for scan in one.scans if scan.watched > since]
        # The latest scans may have been thinned away, and the next run must still know how long this one was.
        rows[-1:] = [(period, replace(scan, watched=self._watched)) for period, scan in rows[-1:]]
        return b"".join(_line(period, scan) for period, scan in rows)


class KeeperSink(Sink):
    """Without a keeper it keeps nothing, and reports that as a loss."""

    def __init__(self, keeper: Keeper | None) -> None:
        self.keeper, self._live = keeper, True
        self.is_on = True
        self.held_out: Container[str | None] = ()
        """The devices whose scans must not be kept at present."""

    def start(self, live: bool) -> None:
        self._live = live

    def on_fix(self, event: FixEvent) -> None:
        if not (self.keeper and self.is_on) or event.is_repeat or event.scan.device in self.held_out:
            return
        if self._live:
            # The sample gets the gateway's time, since many tags have no clock.
            self.keeper.add(event.scan.at(round(time.time(), 3)), time.monotonic())
        else:
            self.keeper.add_replayed(event.scan, time.monotonic())

    def on_clock_set(self, seconds: float) -> None:
        if self.keeper and self._live:
            self.keeper.redate(seconds)

    def tick(self) -> None:
        if self.keeper:
            self.keeper.save_if_due(time.monotonic())

    def close(self) -> bool:
        return self.keeper is not None and self.keeper.save()


def open_keeper(station: Station) -> Sink | None:
    """Goes on from the sample in the file. Raises SettingsError if the file holds anything else."""
    if (path := station.settings.keep_scans) is None:
        return None
    if station.share.number > 1:
        # Gateways with the same settings would overwrite each other's sample.
        _log.info("only share 1 keeps scans; its tags are a sample of the site's")
        return None
    try:
        periods = read_sample(path)
    except OSError as error:
        _log.warning("no scans will be kept in this run: %s", _explain(path, error))
        return KeeperSink(None)
    if not os.access(path.resolve().parent, os.W_OK):
        _log.warning("scans cannot be saved yet: %s", _explain(path, "its folder is missing or read-only"))
    return KeeperSink(Keeper(path, periods, time.monotonic()))


def read_sample(path: Path) -> list[Period]:
    """Nothing if the file is missing or empty. Lines that a worn card has garbled are skipped."""
    if not path.exists():
        return []
    refusal = SettingsError(
        f"{path} is not a sample that --keep-scans wrote, so it will not be overwritten; name a new file"
    )
    if not path.is_file() or path.stat().st_size > _MOST_FILE_BYTES:
        raise refusal
    periods: list[Period] = []
    garbled, watched = 0, 0.0
    for line in path.read_bytes().splitlines():
        try:
            records = decode(line.decode("utf-8-sig").strip("\0 "))
        except ValueError:
            garbled += 1
            continue
        for record in records:
            if not (isinstance(record, dict) and "kept" in record and record.keys() <= _KEYS):
                raise refusal
            try:
                day, seconds = map(_count, record["kept"])
                # Joining two samples would otherwise make time run backwards.
                watched = max(watched, seconds, day * DAY)
                scan = KeptScan.of(Scan.from_json(record, "csi"), watched)
            except (ValueError, TypeError, IndexError):
                garbled += 1
                continue
            if not periods or day > periods[-1].first_day:
                periods.append(Period(day))
            periods[-1].scans.append(scan)
    if garbled > sum(len(period.scans) for period in periods):
        raise refusal
    if garbled:
        _log.warning("%s: skipped %s that could not be read", path, counted(garbled, "line"))
    return periods


def _count(value: object) -> int:
    if type(value) is not int or not 0 <= value < 10**12:
        raise ValueError(value)
    return value


def _line(period: Period, scan: KeptScan) -> bytes:
    """``kept`` holds the first day of the scan's period, and the seconds watched."""
    return b'%s,"kept":[%d,%d]}\n' % (scan.text.removesuffix(b"}"), period.first_day, scan.watched)


def _explain(path: Path, cause: Exception | str) -> str:
    if isinstance(cause, SettingsError):
        return str(cause)
    is_full = isinstance(cause, OSError) and cause.errno == errno.ENOSPC
    hint = "free some space" if is_full else f"the installed service can write only in {SERVICE_SCANS}"
    return f"{path}: {getattr(cause, 'strerror', None) or cause}; {hint}"

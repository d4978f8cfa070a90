"""Takes scans at one place, live or from files, and stores those that are new."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from edgeloc.capture import ScanSource, is_repeat
from edgeloc.errors import ScanError, SurveyError
from edgeloc.formats.records import Record, ScanLabels
from edgeloc.scan import Scan
from edgeloc.surveying.logbook import Logbook
from edgeloc.surveying.mending import next_walk_number
from edgeloc.surveying.visits import InputVisits

AREA_COUNT, POINT_COUNT = 20, 5
PAUSE = 1.0
"""Seconds to wait after a repeat, before asking the scanner again."""


@dataclass(frozen=True)
class Tally:
    """How far the collecting has come."""

    stored: int = 0
    repeats: int = 0
    heard: int = 0
    """Access points in the latest scan that was stored."""

    def after(self, scan: Scan | None) -> "Tally":
        """With one more scan, or with one more repeat."""
        if scan is None:
            return replace(self, repeats=self.repeats + 1)
        return replace(self, stored=self.stored + 1, heard=len(scan.readings))


@dataclass(frozen=True)
class Incoming:
    """A record of the input."""

    record: Record
    source: str
    """The name of its file."""
    is_live: bool
    """It came through a pipe, so it was most likely scanned just now."""


def usual_count(place: ScanLabels) -> int:
    """How many scans to take. A room needs many, from several spots; at a point, more points help more."""
    return AREA_COUNT if place.x is None else POINT_COUNT


def new_scans(
    scanner: ScanSource, logbook: Logbook, timeout: float, is_walking: bool = False
) -> Iterator[Scan | None]:
    """Live scans without end, and None for each repeat. Gives up after ``timeout`` seconds of repeats."""
    scanner.moved(is_walking)
    deadline = time.monotonic() + timeout
    while True:
        scan = scanner.poll()
        if scan and scan.readings and not _repeats_last(scan, logbook):
            yield scan
            deadline = time.monotonic() + timeout
            continue
        yield None
        if time.monotonic() >= deadline:
            raise _stalled(timeout)
        time.sleep(PAUSE)


def collect_live(
    logbook: Logbook, scanner: ScanSource, place: ScanLabels, visit: str, count: int, timeout: float
) -> Iterator[Tally]:
    """Stores ``count`` scans, and yields the tally after each try."""
    tally = Tally()
    for scan in new_scans(scanner, logbook, timeout):
        if scan:
            logbook.append(Record(scan, place, visit=visit))
        yield (tally := tally.after(scan))
        if tally.stored == count:
            return


def collect_records(
    logbook: Logbook,
    items: Iterable[Incoming | ScanError],
    place: ScanLabels,
    count: int | None,
    timeout: float,
) -> Iterator[Tally | ScanError]:
    """Stores scans from files or a pipe. The labels in ``place`` override those that a record has."""
    tally = Tally()
    repeating_since = None
    visits = InputVisits(place, lambda: next_walk_number(logbook))
    for item in items:
        if isinstance(item, ScanError):
            yield item
            continue
        record = item.record
        if not record.scan.readings:
            yield ScanError("a scan has no readings, so it was not stored; check the scanner that made it")
            continue
        if not (labels := relabel(record.place, place)):
            raise SurveyError("a scan has no label; give --room, --floor, --building, or --x and --y")
        if _repeats_last(record.scan, logbook):
            yield (tally := tally.after(None))
            repeating_since = repeating_since or time.monotonic()
            if time.monotonic() - repeating_since >= timeout:
                raise _stalled(timeout)
            continue
        repeating_since = None
        record = visits.assign(replace(record, place=labels), item.source)
        if item.is_live and record.scan.time is None:
            record = replace(record, scan=replace(record.scan, time=round(time.time(), 3)))
        logbook.append(record)
        yield (tally := tally.after(record.scan))
        if tally.stored == count:
            return
    if tally.repeats and not tally.stored:
        yield ScanError(
            "the input only repeats the survey's last scan, so it came from the scanner's cache; "
            "wait half a minute, and scan again"
        )


def relabel(place: ScanLabels, given: ScanLabels) -> ScanLabels:
    """``place``, with each label that ``given`` has put over it."""
    point = place if given.x is None else given
    return replace(
        point,
        building=place.building if given.building is None else given.building,
        floor=place.floor if given.floor is None else given.floor,
        room=place.room if given.room is None else given.room,
    )


def _repeats_last(scan: Scan, logbook: Logbook) -> bool:
    return logbook.last is not None and is_repeat(scan, logbook.last.scan)


def _stalled(timeout: float) -> ScanError:
    return ScanError(
        f"the scanner has only repeated its cache for {timeout:g} s; scan with iw, which empties the cache "
        "(see `edgeloc doctor`), or wait longer with --timeout"
    )

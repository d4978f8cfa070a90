"""The hub's survey file: reading what it holds, and adding uploads to it."""

import logging
import os
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from edgeloc.errors import ScanError, SurveyError
from edgeloc.files import stamp
from edgeloc.formats.records import Record, ScanLabels, TornLine
from edgeloc.packets.packet import ReceiverState
from edgeloc.scan import Scan
from edgeloc.site import Space
from edgeloc.surveying import mending
from edgeloc.surveying.answered import AnsweredRecord
from edgeloc.surveying.grouping import InputVisits, is_our_name
from edgeloc.surveying.logbook import Logbook, decode_line, line_of, parse_lines
from edgeloc.surveying.packet_records import PacketRecord, parse_entries, read_entries
from edgeloc.surveying.packet_scans import LabelledPackets, as_scans
from edgeloc.surveying.places import count_places
from edgeloc_hub.errors import HubError, NotFoundError
from edgeloc_hub.site.room_names import RoomNames

_log = logging.getLogger(__name__)


_MOST_DROPS, _MOST_PLACES_A_DROP = 50, 5


@dataclass(frozen=True)
class StoredDrop:
    number: int
    scans: int
    places: list[str]


@dataclass
class _VisitPackets:
    packets: LabelledPackets = field(default_factory=LabelledPackets)
    checksum: int = 0
    """Of their lines. Joining is slow, so it is repeated only for a visit whose lines have changed."""


class SurveyFile:
    """``edgeloc survey`` may work on the same file meanwhile."""

    def __init__(self, path: Path) -> None:
        self.logbook = Logbook(path, _log.warning)
        try:
            self.logbook.open()
        except SurveyError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            _log.warning("%s", error)  # A full disk stops a survey, but must not stop the fixes.
        mending.drop_unplaced(self.logbook)
        self._lock, self._uploading = threading.Lock(), threading.Lock()
        self._entries: list[Record | _VisitPackets] = []
        self._packets: dict[object, _VisitPackets] = {}
        self._joined: dict[int, list[Record]] = {}
        self._records: list[Record] = []
        self._ids: set[str] = set()
        self._drops: tuple[object, list[StoredDrop]] = None, []
        self._version, self._read = (0, 0), 0
        self._last_line = b""

    def records(self) -> list[Record]:
        """The scans that training would find, without their readings. Each call reads only new lines."""
        with self._lock:
            if not self.logbook.path.exists():
                return []
            rewrites = self.logbook.rewrites
            with self.logbook.path.open("rb") as file:
                # A file that replaces the survey may get the inode that an earlier one had.
                version = rewrites, os.fstat(file.fileno()).st_ino
                file.seek(self._read - len(self._last_line))
                if version != self._version or file.read(len(self._last_line)) != self._last_line:
                    self._entries, self._packets, self._records, self._ids = [], {}, [], set()
                    self._version, self._read, self._last_line = version, 0, b""
                    file.seek(0)
                before = self._read
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._read, self._last_line = self._read + len(line), line
                    self._take(line)
            if self._read != before:
                self._join()
            return list(self._records)

    def spaces(self) -> list[Space]:
        places = (record.place for record in self.records())
        return [Space(*labels) for labels in dict.fromkeys((at.building, at.floor, at.room) for at in places)]

    def ids(self) -> frozenset[str]:
        """Those that its scans and packets heard."""
        has_scans = bool(self.records())
        with self._lock:
            return frozenset(self._ids if has_scans else ())

    def content(self) -> bytes:
        if not self.logbook.path.exists():
            raise NotFoundError("the hub has no survey yet; survey some rooms or points first")
        with self.logbook.editing():
            return self.logbook.path.read_bytes()

    def drops(self) -> list[StoredDrop]:
        """The latest ones, newest first."""
        if (version := (stamp(self.logbook.dropped_path), self.logbook.rewrites)) != self._drops[0]:
            drops = []
            for one in mending.read_drops(self.logbook)[: -_MOST_DROPS - 1 : -1]:
                records = one.records()
                places = list(map(str, count_places(records)))[:_MOST_PLACES_A_DROP]
                drops.append(StoredDrop(one.number, len(as_scans(records)), places))
            self._drops = version, drops
        return self._drops[1]

    def add(self, upload: BinaryIO, names: RoomNames) -> int:
        """Adds all of a file's labelled scans that the survey lacks, or none if a line is bad.

        The file may be an earlier download, from before some rooms were renamed.
        """
        with self._uploading:
            visits = InputVisits(ScanLabels(), lambda: mending.next_walk_number(self.logbook))
            # Reading a large file takes a while, and visits must be able to store their scans meanwhile.
            present = {key for one in parse_lines(self.logbook.lines()) for key in _identities(one)}
            dropped = (record for drop in mending.read_drops(self.logbook) for record in drop.records())
            places = {key: record.place for record in dropped for key in _identities(record)}
            new = []
            for record in _labelled_records(upload):
                keys = _identities(record, names.later_names(record.place))
                if present.isdisjoint(keys):
                    place = next((places[key] for key in keys if key in places), record.place)
                    new.append(visits.assign(replace(record, place=place), "upload"))
            if new:
                lines = list(map(line_of, new))
                self.logbook.path.touch()
                with self.logbook.editing():
                    self.logbook.rewrite([*self.logbook.lines(), *lines])
        return len(as_scans(new))

    def _take(self, line: bytes) -> None:
        with suppress(ValueError):
            for record in parse_entries(decode_line(line)):
                if isinstance(record, Record):
                    self._ids.update(record.scan.readings)
                if isinstance(record, PacketRecord):
                    if (visit := self._packets.get(record.visit)) is None:
                        visit = self._packets[record.visit] = _VisitPackets()
                        self._entries.append(visit)
                    visit.packets.add_usable(record)
                    visit.checksum = zlib.crc32(line, visit.checksum)
                elif isinstance(record, Record):
                    self._entries.append(_without_readings(record))

    def _join(self) -> None:
        self._joined = {
            one.checksum: self._joined.get(one.checksum)
            or list(map(_without_readings, one.packets.joined().records))
            for one in self._packets.values()
        }
        self._records = []
        for entry in self._entries:
            self._records += [entry] if isinstance(entry, Record) else self._joined[entry.checksum]


def _without_readings(record: Record) -> Record:
    return Record(Scan({}, record.scan.time, record.scan.device), record.place, record.walk, record.visit)


def _labelled_records(upload: BinaryIO) -> Iterator[Record]:
    items = (item for item in read_entries(upload, "the upload") if not isinstance(item, TornLine))
    for number, item in enumerate(items, 1):
        if isinstance(item, ScanError):
            raise item
        if isinstance(item, AnsweredRecord):
            raise HubError("the upload is of an acceptance test, from which no model may learn")
        if not (item.place or isinstance(item, PacketRecord)):
            raise HubError(f"scan {number:,} of the upload has no room, floor, or x and y")
        yield item


def _identities(record: Record, other_rooms: Iterable[str] = ()) -> list[tuple[object, ...]]:
    """Two records are one if they share any of these. Within a visit, the room's name does not matter."""
    place, scan = record.place, record.scan
    heard: object = scan.time, scan.device, scan.readings_hash()
    if isinstance(record, PacketRecord) and isinstance(record.item, ReceiverState):
        # A state has no time, so only its visit tells it from the same state on another day.
        heard = record.item, record.visit if place else None
    common = heard, place.building, place.floor, place.x, place.y
    keys: list[tuple[object, ...]] = [(common, room, None) for room in (place.room, *other_rooms)]
    return [*keys, (common, None, record.visit)] if is_our_name(record.visit) else keys

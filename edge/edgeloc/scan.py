"""A scan, and the rules for its ids, levels and time."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

from edgeloc.addresses import ADDRESS_LENGTH, address_in, names_bluetooth, shared_addresses, shortened
from edgeloc.errors import ScanError

Signal: TypeAlias = Literal["rssi", "csi"]
"""``rssi`` levels are dBm. ``csi`` levels are plain numbers: no range, and no marker for "not heard"."""
Fault: TypeAlias = Literal["dead", "deaf", "stuck"]
"""A receiver is not listening, is online but hears nothing, or always reports the same level."""

MAX_SCAN_BYTES = 4 * 2**20
DISTINCTIVE_READINGS = 8
"""Two scans with fewer readings are often equal by chance, so that alone does not show a copy."""
MAX_READINGS = 4096
MAX_ID_LENGTH = 256
WEAKEST_DBM = -150
NO_ADDRESS = "00:00:00:00:00:00"
"""What a driver lists when it has no address to give."""

AXES = (("x", "y"), ("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"))
"""The pairs of keys under which a JSON object may give its coordinates."""

ROOM_KEYS = ("room", "location", "label")

_FIELDS = {"readings", "time", "timestamp", "device", "building", "floor", "walk", "visit"}
_FIELDS |= {*ROOM_KEYS, *chain(*AXES)}
"""The keys of a JSON object that are not the ids of access points."""

_PLAIN_NUMBERS = frozenset({int, float})
_REMEMBERED_IDS = 4096
_SHORT = frozenset(range(ADDRESS_LENGTH + 1))
_NO_IDS: frozenset[str] = frozenset()

_MAC = re.compile(
    r"[0-9a-f]{12}|[0-9a-f]{6}-[0-9a-f]{6}|[0-9a-f]{4}([.:-])[0-9a-f]{4}\1[0-9a-f]{4}"
    r"|(?P<octets>[0-9a-f]{1,2}(?P<gap>[:. _-])(?:[0-9a-f]{1,2}(?P=gap)){4}[0-9a-f]{1,2})"
)


@dataclass(frozen=True, slots=True)
class Scan:
    """What one device heard at one moment. Build it from outside data with ``Scan.from_json``."""

    readings: Mapping[str, float]
    """Level by access point id."""
    time: float | None = None
    """Unix seconds."""
    device: str | None = None
    beacons: frozenset[str] = frozenset()
    """The ids among the readings that were heard by Bluetooth, where the scanner says so."""
    offline: frozenset[str] = frozenset()
    """The receivers that were not listening. Their lack of a reading is missing data, not silence."""
    window: float | None = None
    """For a scan just joined from packets, or a live one of beacons, the seconds that it spans.

    Such a scan never came from a cache.
    """
    spellings: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """For each address that stood inside a longer id, that id. A model may know it by either."""
    faults: Mapping[str, Fault] | None = field(default=None, compare=False)
    """The offline receivers that are known to have failed. None unless receivers' packets made the scan."""

    def at(self, time: float | None) -> "Scan":
        """The same scan with another time. This is twice as fast as ``dataclasses.replace``."""
        return self._with(self.readings, time)

    def with_readings(self, readings: Mapping[str, float]) -> "Scan":
        return self._with(readings, self.time)

    def _with(self, readings: Mapping[str, float], time: float | None) -> "Scan":
        return Scan(
            readings, time, self.device, self.beacons, self.offline, self.window, self.spellings, self.faults
        )

    @classmethod
    def from_json(cls, record: object, signal: Signal = "rssi") -> "Scan":
        """Check and normalise ``{"readings": ..., "time": ..., "device": ...}`` or a bare map of levels.

        A bare map may hold a time, a device and labels among its levels.
        """
        if not isinstance(record, Mapping):
            raise ScanError('a scan is an object such as {"readings": {"aa:bb:cc:dd:ee:ff": -57}}')
        fields, levels = split_fields(record, signal)
        if not fields or not (levels or "readings" in fields):
            return _with_addresses(cls(clean_readings(record, signal)))
        return cls.from_fields({"readings": levels} | fields, signal)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any], signal: Signal = "rssi") -> "Scan":
        """Check and normalise the fields that ``split_fields`` found, with the levels under ``readings``."""
        readings, device = fields["readings"], fields.get("device")
        if not isinstance(readings, Mapping):
            raise ScanError('"readings" must map ids to levels, such as {"aa:bb:cc:dd:ee:ff": -57}')
        if isinstance(device, bool) or not isinstance(device, str | int | None):
            raise ScanError(f'"device" must be text, not {device!r:.40}')
        scan = cls(
            clean_readings(readings, signal),
            parse_time(fields.get("time")),
            None if device is None else check_text(str(device), "device"),
            _ids(fields, "beacons"),
            _ids(fields, "offline"),
            faults=_faults(fields.get("faults")),
        )
        return _with_addresses(scan)

    def to_json(self) -> dict[str, Any]:
        record = {"readings": dict(self.readings), "time": self.time, "device": self.device}
        lists = {name: sorted(ids) for name in ("beacons", "offline") if (ids := getattr(self, name))}
        faults = {} if self.faults is None else {"faults": dict(self.faults)}
        return {name: value for name, value in record.items() if value is not None} | lists | faults

    def readings_hash(self) -> int:
        """A number by which to recognise a repeat of this scan within one process, without keeping it.

        Real levels waver, so a scan with exactly the readings of an earlier one is a copy, as from a cache.
        """
        return hash(frozenset(self.readings.items()))


class KnownIds:
    """A model's ids. Some may hold an address inside a longer id, and a scan may spell it another way."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        self._plain: set[object] = set()
        """A bounded cache of the ids, known to the model or not, that were found to be normalised already."""
        self._longer: dict[str, list[str]] = {}
        for name in sorted(name for name in self._names if len(name) > ADDRESS_LENGTH):
            if address := address_in(name):
                self._longer.setdefault(address, []).append(name)

    def are_plain(self, readings: object) -> bool:
        """Whether the readings are valid dBm under normalised ids, so that cleaning them can be skipped."""
        if type(readings) is not dict or self._longer or len(readings) > MAX_READINGS:
            return False
        weakest = float(WEAKEST_DBM)  # Python compares numbers of one type much faster.
        for level in readings.values():
            if type(level) is float:
                if not weakest <= level <= 0.0:
                    return False
            elif type(level) is not int or not WEAKEST_DBM <= level <= 0:
                return False
        return self._plain.issuperset(readings) or self._learn_plain(readings)

    def _learn_plain(self, names: Iterable[object]) -> bool:
        new = set(names) - self._plain
        if not all(map(_is_plain_id, new)):
            return False
        if len(self._plain) > len(self._names) + _REMEMBERED_IDS:
            self._plain = set()
        self._plain |= new
        return True

    def match(self, scan: Scan) -> Scan:
        """A checked scan with its ids spelt as the model spells them."""
        if not self._longer and not _has_longer_ids(scan):
            return scan
        written = {scan.spellings.get(name, name) for name in scan.readings}
        matches = {name: self._matches(name, scan, written) for name in scan.readings}
        readings: dict[str, float] = {}
        for name, level in scan.readings.items():
            for known in matches[name]:
                readings[known] = max(level, readings.get(known, level))
        beacons = frozenset(known for name in scan.beacons for known in matches.get(name, [name]))
        return replace(scan, readings=readings, beacons=beacons, spellings={})

    def _matches(self, name: str, scan: Scan, written: set[str]) -> list[str]:
        """The model's ids for one reading. They exclude any that another reading spells exactly."""
        if (spelling := scan.spellings.get(name, name)) in self._names:
            return [spelling]
        address = address_in(name) or name
        ids = [address] if address in self._names else self._longer.get(address, [])
        # The address alone does not say which of its ids was heard, so it stands for all those of its radio.
        same_radio = [known for known in ids if names_bluetooth(known) == (name in scan.beacons)]
        return [known for known in same_radio or ids if known not in written] or [name]


def _is_plain_id(name: object) -> bool:
    if not isinstance(name, str) or _is_field(name) or name == NO_ADDRESS:
        return False
    return normalise_id(name) == name and (len(name) <= ADDRESS_LENGTH or not address_in(name))


def _with_addresses(scan: Scan) -> Scan:
    """The scan with each longer id shortened to the address inside it, unless two would become one."""
    if not _has_longer_ids(scan):
        return scan
    shared = shared_addresses(scan.readings)
    short = {name: shortened(name, shared) for name in scan.readings}
    marked = {name for name in short if names_bluetooth(name) and address_in(name)}
    return replace(
        scan,
        readings={short[name]: level for name, level in scan.readings.items()},
        beacons=frozenset(short.get(name, name) for name in scan.beacons | marked),
        spellings={address: name for name, address in short.items() if address != name},
    )


def _has_longer_ids(scan: Scan) -> bool:
    return not _SHORT.issuperset(map(len, scan.readings)) and any(map(address_in, scan.readings))


def _ids(fields: Mapping[str, Any], name: str) -> frozenset[str]:
    """The ids that a field lists. A value that is not a list is another program's, and is ignored."""
    ids = fields.get(name)
    if not isinstance(ids, list):
        return _NO_IDS
    return frozenset(normalise_id(each) for each in ids[:MAX_READINGS] if isinstance(each, str))


def _faults(value: object) -> dict[str, Fault] | None:
    """A value of another shape is another program's, and is ignored."""
    if not isinstance(value, dict) or not all(fault in get_args(Fault) for fault in value.values()):
        return None
    return {normalise_id(name): fault for name, fault in value.items()}


def split_fields(
    record: Mapping[Any, Any], signal: Signal = "rssi"
) -> tuple[dict[str, Any], Mapping[Any, Any]]:
    """Separate a JSON object's fields, such as its time, from the rest, which in a bare map are levels."""
    if not any(map(_is_field, record)):
        return {}, record
    if "readings" in record and record.keys() <= _FIELDS:  # As edgeloc itself writes it.
        return dict(record), {}
    named = {key: value for key, value in record.items() if _is_field(key)}
    if "readings" in map(_folded, named):
        named |= {key: record[key] for key in ("beacons", "offline", "faults") if key in record}
    else:
        named = {key: value for key, value in named.items() if not _is_level(_folded(key), value, signal)}
    return fold_keys(named), {key: value for key, value in record.items() if key not in named}


def fold_keys(record: dict[str, Any]) -> dict[str, Any]:
    """Add each key in lower case, without spaces or underscores around it. A key already spelt so wins."""
    return {_folded(key): value for key, value in record.items()} | record


def _folded(key: str) -> str:
    return key.strip().strip("_").lower()


@lru_cache(maxsize=16384)
def _is_field(key: object) -> bool:
    return isinstance(key, str) and _folded(key) in _FIELDS


def _is_level(key: str, value: object, signal: Signal) -> bool:
    """Whether a key such as ``label`` names an access point and not a field, judged by its value."""
    if not isinstance(value, int | float):
        return False
    if key == "visit":
        return signal == "csi" or value <= 0
    return key in ("location", "label", "timestamp") and value < 0


@lru_cache(maxsize=8192)
def normalise_id(name: str) -> str:
    """Ids are case-insensitive, and a MAC address in any usual spelling gets colons."""
    if not isinstance(name, str) or not 0 < len(name.strip()) <= len(name) <= MAX_ID_LENGTH:
        raise ScanError(f"an id must be text of 1 to {MAX_ID_LENGTH} characters, not {name!r:.40}")
    name = check_text(name, "id").strip().lower()
    mac = _MAC.fullmatch(name)
    if mac is None:
        return name
    if mac["octets"]:
        return ":".join(octet.zfill(2) for octet in name.split(mac["gap"]))
    return bytes.fromhex(re.sub("[.:-]", "", name)).hex(":")


def clean_readings(readings: Mapping[Any, Any], signal: Signal = "rssi") -> dict[str, float]:
    """Normalise ids, drop "not heard" markers, and keep the strongest level of a repeated id."""
    if len(readings) > MAX_READINGS:
        raise ScanError(f"the scan has {len(readings):,} readings; the limit is {MAX_READINGS:,}")
    clean: dict[str, float] = {}
    for name, level in readings.items():
        # A plain number in the range of dBm needs no further check.
        if type(level) not in _PLAIN_NUMBERS or not WEAKEST_DBM <= level <= 0:
            level = check_level(name, level, signal)
            if level is None:
                continue
        key = normalise_id(name)
        if key not in clean or level > clean[key]:
            clean[key] = level
    clean.pop(NO_ADDRESS, None)
    return clean


def check_text(text: str, name: str) -> str:
    """Refuses a name that holds bytes which did not decode, since a guess at them would alter it."""
    if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
        shown = text[:40].encode(errors="replace").decode()
        raise ScanError(f"the {name} {shown!r} is not valid Unicode; save the file as UTF-8")
    return text


def check_level(name: object, level: Any, signal: Signal = "rssi") -> float | None:
    """The level as a number, or None for a marker of "not heard"."""
    is_number = isinstance(level, Real) and not isinstance(level, bool)
    if not is_number or not abs(level) < 1e30:
        raise ScanError(f"{name!r:.60} holds {level!r:.40}, but a level must be a number, such as -57")
    value = float(level)
    if signal == "csi" or WEAKEST_DBM <= value <= 0:
        return value
    if value in (100, 127) or value < WEAKEST_DBM:
        return None
    raise ScanError(
        f"{name!r:.60} holds {value:g}, but a level must be dBm, from {WEAKEST_DBM} to 0, not a percentage"
    )


def parse_time(value: object) -> float | None:
    """Convert a Unix time or ISO 8601 text to seconds. Text without a UTC offset is UTC on every machine."""
    if value is None:
        return None
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        # The unit is the largest, from seconds to nanoseconds, that gives a plausible date.
        for unit in (1, 10**3, 10**6, 10**9):
            if abs(value) < 1e11 * unit:
                return value / unit
    if isinstance(value, str):
        text = value.strip().upper().removesuffix("UTC").rstrip()
        if re.fullmatch(r"[0-9]{9,19}(\.[0-9]+)?", text):
            return parse_time(float(text))
        try:
            # A date that starts with its year is unambiguous, so slashes and dots are accepted as well.
            moment = datetime.fromisoformat(re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", text))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            pass
    raise ScanError(f"the time {value!r:.40} must be Unix seconds or ISO 8601, such as 2026-03-01T12:00:00Z")

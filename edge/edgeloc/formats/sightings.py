"""The rules that make a scan out of any tool's list of access points."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import Any

from edgeloc.addresses import address_in
from edgeloc.errors import ScanError
from edgeloc.scan import MAX_ID_LENGTH, NO_ADDRESS, WEAKEST_DBM, Scan, clean_readings, normalise_id

STALE_AFTER = 10.0
"""Seconds by which a reading may be older than the freshest. The kernel keeps entries for 30."""

ADDRESS = r"[\w*?]{2}(?:[:-][\w*?]{2}){5}"
"""A pattern for a MAC address, masked or not."""

_NUMBER = re.compile(r"\s*(-?[0-9]{1,12}(?:\.[0-9]{1,12})?)(?:\s?dBm?(?: / -\d+ dBm)?|\sms\sago)?\s*")


class Start(Enum):
    """Whether a record looks like the first of a listing."""

    NO = auto()
    LIKELY = auto()
    """It breaks the order in which the tool usually lists networks."""
    MARKED = auto()
    """A heading stands before it, or another sign that is as sure."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One record of a tool's output, unchecked."""

    address: object
    level: float | None
    """dBm; None if the record has no level, or one in another unit."""
    age: float | None = None
    """Seconds since it was heard."""
    interface: str | None = None
    network: str | None = None
    """Tells apart two records of one address in the same listing, where the tool's output allows that."""
    start: Start = Start.NO


def gather(sightings: Iterable[Sighting]) -> Scan:
    """Skip the records that are unusable or stale, and keep the strongest level of a repeated address."""
    records = list(sightings)
    addressed = [(address, one) for one in records if (address := valid_address(one.address))]
    usable = [(a, s.level, s) for a, s in addressed if s.level is not None and WEAKEST_DBM <= s.level <= 0]
    if records and not addressed:
        raise ScanError("no record has a valid BSSID; give the tool's output with its addresses unmasked")
    if records and not usable:
        raise ScanError(
            "the signal levels are not in dBm, or are missing, and a quality such as 56/100 has no dBm; "
            "scan with `edgeloc scan` or iw, or with another adapter"
        )
    freshest = min((one.age for _, _, one in usable if one.age is not None), default=0.0)
    readings: dict[str, float] = {}
    for address, level, one in usable:
        if one.age is None or one.age - freshest <= STALE_AFTER + 1e-6:
            readings[address] = max(int(level) if level % 1 == 0 else level, readings.get(address, -inf))
    # A log that could not be split must not be merged, since the result would be a scan of no one place.
    if len(usable) >= 3 * len({(address, one.interface) for address, _, one in usable}) >= 9:
        raise ScanError("this holds several scans; pipe each through `edgeloc scan -` to get JSON Lines")
    return Scan(clean_readings(readings))


def number(value: Any) -> float | None:
    """A tool's number, which may be text with its unit. macOS adds the noise after a slash."""
    if isinstance(value, str):
        match = _NUMBER.fullmatch(value)
        return float(match[1]) if match else None
    return float(value) if type(value) in (int, float) and abs(value) < 1e18 else None


def percentage(cell: str) -> int | None:
    return int(cell) if re.fullmatch(r"\s*[0-9]{1,3}\s*", cell) and int(cell) <= 100 else None


def seconds(milliseconds: Any) -> float | None:
    value = number(milliseconds)
    return None if value is None else value / 1000


def valid_address(address: object) -> str | None:
    if not isinstance(address, str) or not 0 < len(address.strip()) <= len(address) < MAX_ID_LENGTH:
        return None
    name = address_in(normalise_id(address.encode("ascii", "replace").decode()))
    return None if name == NO_ADDRESS else name

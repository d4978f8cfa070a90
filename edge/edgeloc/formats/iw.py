"""``iw dev IF scan``. iw escapes SSIDs, so each stays on its own line."""

import re
from dataclasses import replace

from edgeloc.errors import ScanError
from edgeloc.formats.sightings import Sighting, Start, seconds

ABORTED = re.compile(r"^scan aborted!", re.M)

# A record starts with "BSS" and an address. Pasting can indent every line, so an indented "BSS" starts a
# record too if it names its interface, which details such as "BSS Load:" never do.
_RECORD = re.compile(r"^(?:BSS (?=[\w*?]{2}[:-])|[ \t]*+BSS (?=[^\n(]{1,40}\(on ))([^\s(]*)", re.M)
_FAILED = re.compile(r"^command failed: .{1,80} \(-\d+\)", re.M)
_SIGNAL = re.compile(r"^[ \t]*+signal:(.*)", re.M)
# iw prints -55.5 as "-55.-50".
_DBM = re.compile(r"\s*+(-?\d{1,4})(?:[.,]-?(\d{1,4}))? ?dBm")
_AGE = re.compile(r"^[ \t]*+last seen: *+(\d+) ms ago", re.M)
_HEARD_AT = re.compile(r"^[ \t]*+last seen: *+(\d{1,12}\.\d{1,9})s \[boottime]", re.M)
_INTERFACE = re.compile(r" ?\(on ([^\s)]{1,40})\)")
_FREQUENCY = re.compile(r"^[ \t]*+freq: *+(\d{1,6})", re.M)
_SSID = re.compile(r"^[ \t]*+SSID:.*", re.M)
# iw indents a record's details, so a line in the margin below them is a prompt, a date or the like.
_FOREIGN_LINE = re.compile(r"\n\S")
_INDENTED_SIGNAL = re.compile(r"^[ \t]++signal:", re.M)

SIGN = re.compile("|".join(pattern.pattern for pattern in (_RECORD, ABORTED, _FAILED)), re.M)


def parse(text: str) -> list[Sighting]:
    if ABORTED.search(text):
        raise ScanError("iw says that the scan was aborted; scan again, or use `edgeloc scan`, which retries")
    records = sightings(text)
    if not records and (failure := _FAILED.search(text)):
        raise ScanError(f"iw says {failure[0]!r}; `edgeloc doctor` tells what to do")
    return records


def sightings(text: str) -> list[Sighting]:
    parts = _RECORD.split(text)
    records = parts[2::2]
    found = list(map(_sighting, parts[1::2], records))
    starts = map(_start, records, records[1:])
    return found[:1] + [replace(one, start=start) for one, start in zip(found[1:], starts, strict=True)]


def _sighting(address: str, record: str) -> Sighting:
    signal, age = _SIGNAL.search(record), _AGE.search(record)
    dbm = _DBM.match(signal[1]) if signal else None
    interface, ssid = _INTERFACE.match(record), _SSID.search(record)
    level = float(f"{dbm[1]}.{dbm[2] or 0}") if dbm else None
    # The kernel keeps one entry for each address, channel and SSID.
    network = f"{_frequency(record)} {ssid[0].strip()}" if ssid else None
    return Sighting(address, level, seconds(age and age[1]), interface[1] if interface else None, network)


def _start(above: str, record: str) -> Start:
    """iw prints no heading, so the start of a listing shows only in how its first record follows another."""
    before, now = _listed_at(above), _listed_at(record)
    if before is not None and now is not None and abs(now - before) > 1:
        return Start.MARKED
    if _FOREIGN_LINE.search(above) and _INDENTED_SIGNAL.search(above):
        return Start.MARKED
    # Radios sweep the channels upwards.
    return Start.LIKELY if _frequency(record) < _frequency(above) else Start.NO


def _listed_at(record: str) -> float | None:
    """When iw printed the record, in seconds since the machine started."""
    heard, age = _HEARD_AT.search(record), _AGE.search(record)
    return float(heard[1]) + (seconds(age[1]) or 0) if heard and age else None


def _frequency(record: str) -> int:
    found = _FREQUENCY.search(record)
    return int(found[1]) if found else 0

"""``iwlist scan``, and OpenWrt's ``iwinfo IF scan``, which has the same cells."""

import re

from edgeloc.errors import ScanError
from edgeloc.formats.sightings import Sighting, Start, number, seconds

_CELL = re.compile(r"^[ \t]*+Cell (\d++) - Address: *+(\S*)", re.M)
_HEADING = re.compile(r"^[ \t]*+(\S++)[ \t]++Scan completed", re.M)
_NOTHING = re.compile(r"^(?:\S++ ++)?No scan results", re.M)
_FAILED = re.compile(
    r"^(?:\S++ ++(?:Interface doesn't support scanning|Failed to read scan data)|Scanning not possible).*",
    re.M,
)
# iwinfo prints an SSID's 32 bytes as they are, line breaks included. iwlist escapes them, on one line.
_SSID = re.compile(r'ESSID: ?"(?:(?s:.{0,32})"(?=[ \t]*+$)|.*)', re.M)
_LEVEL = re.compile(r"Signal(?: level)? ?[=:] *+(-?\d++(?:\.\d++)?) ?dBm")
_AGE = re.compile(r"Last beacon: *+(\d++) ?ms ago")

SIGN = re.compile("|".join(pattern.pattern for pattern in (_CELL, _NOTHING, _FAILED)), re.M)


def parse(text: str) -> list[Sighting]:
    parts = _CELL.split(_SSID.sub("", text))
    # Without an interface, iwlist also complains of each one that is not wireless.
    if len(parts) == 1 and not _NOTHING.search(text) and (failure := _FAILED.search(text)):
        raise ScanError(f"the scanner says {failure[0]!r:.120}; `edgeloc doctor` tells what to do")
    records, interface = [], None
    for row in range(1, len(parts), 3):
        above, ordinal, address, cell = parts[row - 1 : row + 3]
        interface = (_HEADING.findall(above) or [interface])[-1]
        level, age = (found and found[1] for found in (_LEVEL.search(cell), _AGE.search(cell)))
        start = Start.MARKED if ordinal.lstrip("0") == "1" else Start.NO
        records.append(Sighting(address, number(level), seconds(age), interface, start=start))
    return records

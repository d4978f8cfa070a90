"""macOS's ``airport -s``."""

import re

from edgeloc.errors import ScanError
from edgeloc.formats.listings import under_heading
from edgeloc.formats.sightings import ADDRESS, Sighting

SIGN = re.compile(r"^[ \t]*+SSID BSSID ++RSSI CHANNEL HT CC", re.M)
# The SSID comes first in a row, and its 32 bytes are too few to imitate all of the columns that follow it.
_ROW = re.compile(rf"^.*({ADDRESS}) ++(-\d{{2,3}}) ++\d\S*+ ++[YN] ++\S\S \S.\S", re.M)


def parse(text: str) -> list[Sighting]:
    listings = [[Sighting(a, float(dbm)) for a, dbm in _ROW.findall(part)] for part in SIGN.split(text)]
    if not any(listings):
        raise ScanError("macOS withheld the BSSIDs; run `sudo airport -s`, with Location Services on")
    return [sighting for listing in listings for sighting in under_heading(listing)]

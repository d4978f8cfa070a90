"""Windows' ``netsh wlan show networks mode=bssid``. Its labels are translated, so only shapes count."""

import re
from itertools import pairwise

from edgeloc.errors import ScanError
from edgeloc.formats.listings import under_heading
from edgeloc.formats.sightings import ADDRESS, Sighting, percentage

# A record is a line that ends in an address, with a percentage on the next line. Both labels have a least
# length, so that the 32 bytes of an SSID cannot imitate a record. Turkish puts the percent sign first.
_RECORD = re.compile(
    rf"^(?![ \t]*+SSID)[^:\n]{{7,}}+: ++({ADDRESS})[ \t]*+$"
    r"(?:\n++[^:\n]{2,}+: ++(?:(\d{1,3})\W?%|%(\d{1,3})))?",
    re.M,
)
# The match takes in the 32 characters where the SSID stands, so that an SSID cannot imitate this line.
_NETWORK = re.compile(r"^[ \t]*+SSID (\d++) *+:(?s:.{0,33})", re.M)
# A listing starts with a line that names the interface, and one that counts the networks.
_INTERFACE = re.compile(r"^[^:\n]{4,80}+: ++(\S.{0,99}+)\n\s*+[^:\n]*+\s*+\Z", re.M)
_HEADING_LENGTH = 400
# Without location permission, netsh prints the address of this page of the settings, in any language.
_LOCATION_PAGE = "ms-settings:privacy-location"

SIGN = re.compile(
    rf"^[ \t]*+SSID \d++ *+:(?: |$)|^[^:\n]{{6,80}}\d *+: {ADDRESS}[ \t]*+$|{_LOCATION_PAGE}", re.M
)


def parse(text: str) -> list[Sighting]:
    starts = [network.start() for network in _NETWORK.finditer(text) if network[1] == "1"]
    sightings = _sightings(text[: starts[0]] if starts else text)
    for start, end in pairwise([*starts, len(text)]):
        interface = _INTERFACE.search(text, max(0, start - _HEADING_LENGTH), start)
        sightings += under_heading(_sightings(text[start:end]), interface[1].strip() if interface else None)
    if not sightings and _LOCATION_PAGE in text:
        raise ScanError(
            f"Windows refused netsh, which needs location permission; run `start {_LOCATION_PAGE}`, "
            "turn on location services and let desktop apps use them"
        )
    if not sightings:
        raise ScanError("netsh's output has no BSSID; run `netsh wlan show networks mode=bssid`")
    return sightings


def _sightings(listing: str) -> list[Sighting]:
    records = ((address, percentage(one or other)) for address, one, other in _RECORD.findall(listing))
    return [Sighting(address, None if percent is None else percent / 2 - 100) for address, percent in records]

"""The networks that ESPHome lists in its log before it connects."""

import re

from edgeloc.formats.listings import under_heading
from edgeloc.formats.sightings import ADDRESS, Sighting, number

_TAG = r"\[wifi(?::\d++)?\]: "
_HEADING = re.compile(rf"{_TAG}Found networks:[ \t]*+$", re.M)
# The level stands on the network's own line, or in older versions one or two lines below it.
_RECORD = re.compile(
    rf"{_TAG}- '(?s:.{{0,32}})'[^(\n]{{1,30}}+\(({ADDRESS})\)"
    r"(?:(?:.{0,99} Ch: *+\d++ ++|.{0,99}+\s++.{0,60}Channel: ++\d++(?:,|\s++.{0,60}) RSSI: ++)(-\d++) ?dB)?"
)

SIGN = re.compile(rf"{_TAG}(?:- '|Found networks:)")


def parse(text: str) -> list[Sighting]:
    listings = map(_RECORD.findall, _HEADING.split(text))
    return [one for rows in listings for one in under_heading([Sighting(a, number(dbm)) for a, dbm in rows])]

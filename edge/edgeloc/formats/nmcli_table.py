"""``nmcli device wifi list``, with its header.

An SSID may hold spaces, wide characters and text that looks like another column. So the columns to its left
are counted from the start of the row, and those to its right from the end.
"""

import re
import unicodedata
from dataclasses import replace

from edgeloc.errors import ScanError
from edgeloc.formats.listings import under_heading
from edgeloc.formats.nmcli import UNCLEAR, refuse_invented, sighting
from edgeloc.formats.sightings import ADDRESS, Sighting

SIGN = re.compile(r"^(?=[^a-z:,\n]*+$)(?=.*?(?<!\S)B?SSID\s)(?=.*?(?:\S(?:  |\t)[ \t]*+\S|SIGNAL)).*", re.M)

_ADDRESS = re.compile(rf"(?<!\S){ADDRESS}(?!\S)")
_AFTER_RATE = re.compile(r"\s\d{1,5} [^\s/]{2,8}/\S{1,4}[ \t]++(\S++)")
_GAP = re.compile(r"[ \t]{2,}+|\t")
_WORDS = re.compile(r"[0-9A-Za-z]|--")
_MARKS = ("IN-USE", "*", "BARS")
_ADDRESS_WIDTH = 17


def parse(text: str) -> list[Sighting]:
    found = SIGN.search(text)
    header, body = (found[0], text[found.end() :]) if found else ("", "")
    # Pasting can shrink each gap to one space.
    gap = _GAP if _GAP.search(header.strip()) else re.compile(" ")
    titles = gap.split(header.strip())
    names = [name for name in titles if name not in _MARKS]
    if "BSSID" not in names or ("SIGNAL" not in names and not _AFTER_RATE.search(body)):
        raise ScanError(UNCLEAR)
    ssid = names.index("SSID") if "SSID" in names else len(names)
    address = 0 if names.index("BSSID") < ssid else -1
    signal = names.index("SIGNAL") if "SIGNAL" in names else None
    # A translated header hides SIGNAL's name, but in the default layout it follows RATE.
    if signal is None and (len(titles) != 9 or address):
        raise ScanError(UNCLEAR)
    after_rate = signal is None or (signal > ssid and names[signal - 1] == "RATE")

    def cell(row: str, column: int) -> str:
        """The marks of IN-USE and BARS may be blank, so they are not counted."""
        cells, at = list(filter(_WORDS.search, gap.split(row))), column - len(names) * (column >= ssid)
        return cells[at] if -len(cells) <= at < len(cells) else ""

    def read(row: str) -> Sighting:
        level = ["", *_AFTER_RATE.findall(row)][-1] if signal is None or after_rate else cell(row, signal)
        interface = cell(row, names.index("DEVICE")) if "DEVICE" in names else None
        return replace(sighting(_ADDRESS.findall(row)[address], level), interface=interface)

    listings = ([read(row) for row in rows if _ADDRESS.search(row)] for rows in _listings(header, body))
    return refuse_invented([one for listing in listings for one in under_heading(listing)])


def _listings(header: str, body: str) -> list[list[str]]:
    """The rows below each repeat of the header.

    A row that stops short of the end of the SSID's column has a line break in its SSID, and is joined again.
    """
    titles = header.split()
    end, margin = _ssid_column(header)
    listings = [[""]]
    for line in body.split("\n"):
        rows = listings[-1]
        continues = _width(rows[-1]) + (margin if _ADDRESS.search(line) else 0) < end
        if line.split() == titles and not (continues and _ADDRESS.search(rows[-1])):
            # Each listing's columns are as wide as its own longest SSID.
            end, margin = _ssid_column(line)
            listings.append([""])
        elif continues:
            rows[-1] += f" {line}"
        else:
            rows.append(line)
    return listings


def _ssid_column(header: str) -> tuple[int, int]:
    """Where the SSID's column ends, and a margin to add to a row's width when the next line has an address.

    That line most likely starts a row of its own, unless BSSID stands to the right of SSID.
    """
    column = re.search(r"(?<!\S)SSID\s++", header)
    end = min(column.end(), column.start() + 64, 1000) if column else 0
    return end, 0 if column and "BSSID" in header[column.end() :] else _ADDRESS_WIDTH


def _width(row: str) -> int:
    """An accent that is written apart from its letter takes no column."""
    return len(row) if row.isascii() else sum(unicodedata.category(c) not in ("Mn", "Me") for c in row)

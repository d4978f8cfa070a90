"""``nmcli --terse device wifi list``. It has no header, and CHAN and SIGNAL are both small numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from edgeloc.errors import ScanError
from edgeloc.formats.nmcli import UNCLEAR, refuse_invented, sighting
from edgeloc.formats.sightings import Sighting, Start, percentage

# No single line marks this format, since a row may start with an SSID. Its sign is that all the addresses in
# the text have escaped colons.
SIGN = re.compile(r"\A(?=.*?\w\w(?:\\:\w\w){5})(?!.*?(?<!\\:)\b\w\w(?::\w\w){5}\b)", re.S)

_FIELD = re.compile(r"((?:[^\\:]|\\.?)*+):")
_PROMPT = re.compile(r"\s*+(?:\(\S++ )?[\w.-]++@[\w.-]++:[~/]")
_ADDRESS = re.compile(r"[\w*?]{2}(?::[\w*?]{2}){5}")
_FREQUENCY = re.compile(r"(\d{4}) (?:MHz|МГц)")
_RATE = re.compile(r"\d{1,5} \S{2,8}/\S{1,4}")
_CHANNELS = {*range(1, 15), *range(32, 65, 4), 100}
_MOST_FIELDS = 64

Column = Sequence[str]


def parse(text: str) -> list[Sighting]:
    columns = list(zip(*split_rows(text), strict=True))
    addresses = [n for n, column in enumerate(columns) if _all(column, _ADDRESS.fullmatch)]
    # The default fields are IN-USE, BSSID, SSID, MODE, CHAN, RATE, SIGNAL, BARS, SECURITY
    if len(columns) == 9 and 1 in addresses and {*columns[0]} <= {"", "*"} and _all(columns[5], _RATE.match):
        addresses, signals = [1], [6]
    else:
        addresses, signals = _likeliest(addresses, columns), _signal_columns(columns)
    if len(addresses) != 1 or len(signals) != 1:
        raise ScanError(UNCLEAR)
    found = refuse_invented(list(map(sighting, columns[addresses[0]], columns[signals[0]])))
    return found[:1] + [_after(above, row) for above, row in pairwise(found)]


def _after(above: Sighting, row: Sighting) -> Sighting:
    """nmcli lists the strongest network first, so a rise in level suggests the start of another listing."""
    rises = above.level is not None and row.level is not None and row.level > above.level
    return replace(row, start=Start.LIKELY) if rises else row


def split_rows(text: str) -> list[list[str]]:
    """The rows that have all their fields. One that a line break in its SSID has split is joined again."""
    lines = (line for line in text.split("\n") if ":" in line and not _PROMPT.match(line))
    pieces = [[field.replace("\\:", ":").strip() for field in _FIELD.findall(f"{line} :")] for line in lines]
    pieces = [piece for piece in pieces if 1 < len(piece) <= _MOST_FIELDS]
    rows = _join(pieces, max(map(len, pieces), default=0))
    # If every row is split, no single line has all the fields. Then try joining the lines in pairs.
    if len(pieces) % 2 == 0 and (2 * len(rows) <= len(pieces) or not _line_up(rows)):
        joined = _join(pieces, sum(map(len, pieces[:2])) - 1)
        if 2 * len(joined) == len(pieces) and _signal_columns(list(zip(*joined, strict=True))):
            return joined
    return rows


def _join(pieces: list[list[str]], width: int) -> list[list[str]]:
    rows: list[list[str]] = []
    for piece in pieces:
        if rows and len(rows[-1]) + len(piece) - 1 == width:
            rows[-1] = [*rows[-1][:-1], "", *piece[1:]]
        else:
            rows.append(piece)
    return [row for row in rows if len(row) == width and any(map(_ADDRESS.fullmatch, row))]


def _line_up(rows: list[list[str]]) -> bool:
    """Whether some column holds addresses alone, all in one letter case."""
    texts = ("".join(column) for column in zip(*rows, strict=True) if _all(column, _ADDRESS.fullmatch))
    return any(text in (text.upper(), text.lower()) for text in texts)


def _likeliest(addresses: list[int], columns: Sequence[Column]) -> list[int]:
    """Picks the BSSID column where SSIDs look like addresses too. BSSIDs vary more, and are in capitals."""
    ranks = {columns[n]: (len({*columns[n]}), _all(columns[n], lambda c: c == c.upper())) for n in addresses}
    return [columns.index(column) for column, rank in ranks.items() if rank == max(ranks.values())]


def _signal_columns(columns: Sequence[Column]) -> list[int]:
    """The columns that can be SIGNAL and cannot be CHAN."""
    numbers = [n for n, column in enumerate(columns) if _holds_percentages(column)]
    frequencies = [column for column in columns if _all(column, _FREQUENCY.fullmatch)]
    if frequencies:
        channels = tuple(str(_channel(int(cell[:4]))) for cell in frequencies[-1])
        channel = next((n for n in numbers if columns[n] == channels), None)
        signals = [n for n in numbers if n != channel]
    else:
        signals = [n for n in numbers if not _could_be_channels(columns[n])]
    # Prefer a column without gaps. One with gaps more likely holds numeric SSIDs, some of them hidden.
    signals = [n for n in signals if all(columns[n])] or signals
    if len(signals) == 1:
        return signals
    # nmcli's own order of fields has SIGNAL after FREQ or RATE.
    if signals:
        return [n for n in signals if n and columns[n - 1] in frequencies]
    return [n for n in numbers if n and _all(columns[n - 1], _RATE.fullmatch)]


def _all(column: Column, test: Callable[[str], object]) -> bool:
    return all(map(test, column))


def _holds_percentages(column: Column) -> bool:
    filled = [cell for cell in column if cell not in ("", "--")]
    return 2 * len(filled) >= len(column) and all(percentage(cell) is not None for cell in filled)


def _could_be_channels(column: Column) -> bool:
    """Every fourth number is a 6 GHz channel, so at least one value must be a channel of another band."""
    values = {value for value in map(percentage, column) if value is not None}
    return bool(values & _CHANNELS) and all(value in _CHANNELS or value % 4 == 1 for value in values)


def _channel(megahertz: int) -> int:
    base = 2407 if megahertz < 2484 else 2414 if megahertz == 2484 else 5000 if megahertz < 5950 else 5950
    return (megahertz - base) // 5

"""The register as a table: reading one as people and spreadsheets save it, and writing one.

A table may hold keys, so no message here repeats an id, or any text that looks like a key.
"""

import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from edgeloc.errors import EdgelocError
from edgeloc.formats.documents import read_lines
from edgeloc.formats.entries import key_of
from edgeloc.formats.tables import UNCLOSED, WORKBOOKS, Header, RowKind, are_totals, find_header, read_rows
from edgeloc.packets.advertisement import KEY_PREFIX, may_hold_key
from edgeloc.packets.tags import TagFileError, parse_tag_id
from edgeloc.words import as_cell, from_cell
from edgeloc_hub.errors import HubError
from edgeloc_hub.history.export import csv_lines
from edgeloc_hub.register.store import RegisterEntry

MAX_ROWS = 10_000

_NAMES = ("name", "tagname", "devicename", "assetname", "tag", "device", "asset")
_TYPES = ("type", "tagtype", "devicetype", "assettype", "category", "kind")
_IDS = re.compile(r"(tag|beacon|device|ble|bluetooth)?(ids?|mac|macaddress|address|irk)\d*")
_STATES = ("heard", "battery percent", "battery millivolts", "battery low")
"""An export has these columns for people to read, and an import passes over them."""
_UNDECODED = re.compile("[\ud800-\udfff]")
_ROUNDED = re.compile(r"(?i)\d([.,]\d+)?e\+\d+")
_NO_HEADER = "the table has no header that names its columns; make its first line name,type,id"


@dataclass(frozen=True)
class TagRow:
    line: int
    name: str
    type: str | None
    """None where the table has no such column."""
    ids: tuple[str, ...]
    """Spelt as the tag file's are. "irk:" alone stands for a key that an export left out."""


@dataclass(frozen=True)
class BadRow:
    line: int
    name: str | None
    message: str


@dataclass(frozen=True)
class TagTable:
    rows: list[TagRow | BadRow]
    unused_columns: list[str]
    is_misread: bool
    """Some names or types are in another encoding."""


@dataclass(frozen=True)
class _Columns:
    name: int
    type: int | None
    ids: list[int]


def read_tag_table(content: bytes, encoding: str | None = None) -> TagTable:
    """Raises HubError if it is no such table. A bad row spoils no other."""
    if content.startswith(WORKBOOKS):
        raise HubError("that is a workbook; save its sheet as CSV UTF-8, and import that file")
    lines = list(read_lines(io.BytesIO(content), encoding, single=True))
    found = find_header(lines, lambda cells: bool(_find_columns(cells)))
    if not (found and (columns := _find_columns(header := _tidy(found.cells)))):
        raise HubError(_NO_HEADER)
    if len(records := list(islice(_records(lines, found), MAX_ROWS + 1))) > MAX_ROWS:
        raise HubError(f"the table has over {MAX_ROWS:,} rows, which is the limit")
    # Beside a column of addresses, one that is called "ID" may hold the rows' or the assets' numbers.
    holding = [n for n in columns.ids if any(_holds_ids(cells[n]) for _, cells, _ in records)]
    blank = [n for n in columns.ids if not any(cells[n] for _, cells, _ in records)]
    columns = _Columns(columns.name, columns.type, sorted(holding + blank) if holding else columns.ids)
    used = {columns.name, *columns.ids} | ({columns.type} if columns.type is not None else set())
    unused = [title for n, title in enumerate(header) if n not in used and title and title not in _STATES]
    return TagTable(
        [_parse_row(*record, columns, found) for record in records],
        list(filter(None, map(showable, unused))),
        any(_UNDECODED.search(cells[n]) for _, cells, _ in records for n in used),
    )


def write_tag_table(entries: Sequence[RegisterEntry], ids: Mapping[str, Sequence[str]]) -> bytes:
    """``ids`` are by name, and hold no key."""
    width = max([1, *(len(ids.get(one.name, ())) for one in entries)])
    rows: list[Sequence[object]] = [
        ["name", "type", "id", *(f"id {n + 2}" for n in range(width - 1)), *_STATES]
    ]
    for one in entries:
        own, battery = ids.get(one.name, ()), one.battery
        state = (battery.percent, battery.millivolts, _yes_or_no(battery.low)) if battery else (None,) * 3
        cells = (one.name, one.type, *own, *[None] * (width - len(own)), _yes_or_no(one.heard), *state)
        rows.append(list(map(as_cell, cells)))
    return csv_lines(rows)


def _yes_or_no(holds: bool) -> str:
    return "yes" if holds else "no"


def _find_columns(header: list[str]) -> _Columns | None:
    keys = list(map(key_of, header))
    name, kind = (next((keys.index(one) for one in known if one in keys), None) for known in (_NAMES, _TYPES))
    ids = [n for n, key in enumerate(keys) if _IDS.fullmatch(key)]
    return _Columns(name, kind, ids) if name is not None and (ids or kind is not None) else None


def _records(lines: list[str], header: Header) -> Iterator[tuple[int, list[str], RowKind]]:
    """The rows that stand for tags, at least as wide as the header. A tag may be called Total."""
    for line, row, kind in read_rows(lines[header.line :], header):
        cells = _tidy(row) + [""] * (len(header.cells) - len(row))
        is_tag = kind == "data" and any(cells) and (not are_totals(cells) or any(map(_holds_ids, cells)))
        if is_tag or kind == "unclosed":
            yield line, cells, kind


def _tidy(cells: list[str]) -> list[str]:
    """Text that was pasted from a page brings invisible characters with it."""
    visible = (re.sub("[\ufeff\u200b]", "", cell).replace("\xa0", " ").strip() for cell in cells)
    return [unicodedata.normalize("NFC", from_cell(cell)) for cell in visible]


def _parse_row(
    line: int, cells: list[str], form: RowKind, columns: _Columns, header: Header
) -> TagRow | BadRow:
    name, kind = cells[columns.name], None if columns.type is None else cells[columns.type]
    try:
        if form == "unclosed":
            raise HubError(f"{UNCLOSED}, since it takes in the next rows")
        if any(cells[len(header.cells) :]):
            raise HubError(
                f"it has more cells than the header; a value that holds {header.separator!r} needs quotes"
            )
        if _UNDECODED.search("".join((name, kind or "", *(cells[n] for n in columns.ids)))):
            raise HubError("its text is not UTF-8; choose the table's encoding, or save it as CSV UTF-8")
        if not name:
            raise HubError("it has no name")
        ids = tuple(dict.fromkeys(one for n in columns.ids for one in _parse_ids(cells[n])))
    except EdgelocError as error:
        return BadRow(line, showable(name), str(error))
    return TagRow(line, name, kind, ids)


def _parse_ids(cell: str) -> list[str]:
    """A key may itself hold commas or spaces, so a cell is split only if it is no single id."""
    if cell.lower() == KEY_PREFIX:
        return [KEY_PREFIX]
    if _ROUNDED.fullmatch(cell) or (cell.isdecimal() and 8 < len(cell) < 12):
        raise HubError("a spreadsheet has made a number of its address; type it again, with colons")
    try:
        return [parse_tag_id(cell)] if cell else []
    except TagFileError:
        if (parts := re.split(r"[\s,;|]+", cell)) == [cell]:
            raise
    return [one for part in parts for one in _parse_ids(part)]


def _holds_ids(cell: str) -> bool:
    try:
        return bool(_parse_ids(cell))
    except EdgelocError:
        return False


def showable(text: str) -> str | None:
    return None if may_hold_key(text) else _UNDECODED.sub("\ufffd", text).partition("\n")[0][:128] or None

"""What the columns and the rows of a table of anchors mean, for the hub and for training alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from edgeloc.anchors import Anchor, Kind
from edgeloc.errors import ScanError
from edgeloc.formats.columns import PLACE_COLUMNS, RECEIVER
from edgeloc.formats.entries import ADDRESS_KEYS, ID_KEYS, key_of
from edgeloc.formats.tables import are_totals
from edgeloc.scan import normalise_id
from edgeloc.words import from_cell, listed, quoted

ANCHORS_FORM = "the anchors need a table with the column id, and room or x and y, such as `id,room`"

_ID_NAMES = (*ADDRESS_KEYS, *ID_KEYS, "device", "deviceid", "name")
_KINDS: dict[str, Kind] = {key_of(kind): kind for kind in get_args(Kind)} | {"ap": "access point"}


def anchor_columns(header: Sequence[str], places: Mapping[str, int] | None = None) -> dict[str, int]:
    """The column of each field of an anchor. ``places`` stands in for the usual names of a place's."""
    columns = dict(places or {})
    spare = {key_of(name): n for n, name in reversed(list(enumerate(header))) if n not in columns.values()}
    ids = ("id", *filter(RECEIVER.fullmatch, spare), *_ID_NAMES)
    own = {"floor": ("level",), "room": ("area",), "id": ids, "kind": ("kind",)}
    for field, names in (*(PLACE_COLUMNS.items() if places is None else ()), *own.items()):
        if field not in columns and (name := next(filter(spare.__contains__, names), None)):
            columns[field] = spare.pop(name)
    return columns


def parse_anchor(
    row: list[str], columns: Mapping[str, int], place_in: Callable[[list[str]], Any]
) -> Anchor | None:
    """None for a row of totals, wherever it stands. ``place_in`` reads a row's labels and its x and y."""
    if are_totals(row := [from_cell(cell.strip()) for cell in row]):
        return None
    at, kind = place_in(row), row[columns["kind"]] if "kind" in columns else ""
    if kind and key_of(kind) not in _KINDS:
        raise ScanError(f"the kind {quoted(kind)} is none of {listed(list(get_args(Kind)))}")
    name = normalise_id(row[columns["id"]])
    return Anchor(name, at.building, at.floor, at.room, at.x, at.y, _KINDS.get(key_of(kind)))

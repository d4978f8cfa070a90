"""Reads the anchors' table, as a survey's table is read, and the outlines of the rooms."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgeloc.addresses import shared_addresses, shortened
from edgeloc.anchors import MAX_ANCHORS, Anchor
from edgeloc.anchors.table import ANCHORS_FORM, anchor_columns, parse_anchor
from edgeloc.errors import ScanError, SurveyError
from edgeloc.formats.columns import LONGITUDES, PLACE_COLUMNS
from edgeloc.formats.records import parse_label, parse_room
from edgeloc.scan import Scan
from edgeloc.site import Space
from edgeloc.words import listed, quoted
from edgeloc_train.anchors import AnchorList, RoomOutline
from edgeloc_train.readers import ReadOptions
from edgeloc_train.readers.cells import Cells
from edgeloc_train.readers.degrees import settle_degrees
from edgeloc_train.readers.rows import Table, find_table
from edgeloc_train.readers.source import Source, open_source
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.misreading import note_lookalikes

_OUTLINE = '{"room": "hall", "corners": [[0, 0], [4, 0], [4, 3], [0, 3]]}'


def read_anchors(path: Path, options: ReadOptions) -> AnchorList:
    """Of the options, those that describe a survey's levels and rows do not apply."""
    options = replace(options, signal="rssi", no_header=False, room_from_name=False)
    with open_source(path, options, "anchors") as source:
        return anchors_in(source)


def anchors_in(source: Source) -> AnchorList:
    table = find_table(source, ANCHORS_FORM, lambda cells: len(anchor_columns(cells)))
    rows = _distinct(_rows(table), source)
    if unplaced := [anchor.id for anchor in rows if anchor.space == Space() and anchor.point is None]:
        source.note(f"Left out the anchors without a room or a position: {listed(unplaced)}.")
    items = sorted((anchor for anchor in rows if anchor.id not in unplaced), key=lambda anchor: anchor.id)
    if not items:
        raise source.error("no anchor has a place; give each a room, or x and y")
    if len(items) == 1:
        raise source.error(
            f"{quoted(items[0].id)} is the only anchor with a place, and one anchor cannot tell where a "
            "device is; add a second one, in another room or at another position"
        )
    # As a table of scans without readings, the anchors pass the checks that a survey's labels do.
    places = ScanTable.of([Scan({})] * len(items), [one.space for one in items], [one.point for one in items])
    geographic = bool(set(LONGITUDES).intersection(table.keys))
    places = settle_degrees(note_lookalikes(places), [source.name], [geographic], source.options)
    return AnchorList(tuple(items), degrees=places.degrees, notes=(*source.notes, *places.notes))


def _rows(table: Table) -> list[tuple[int, Anchor]]:
    """Each anchor with its line."""
    cells, source = Cells(table), table.source
    columns = anchor_columns(
        table.header, {role: n for role, n in cells.roles.items() if role in PLACE_COLUMNS}
    )
    cells.roles, cells.when = {role: n for role, n in columns.items() if role in PLACE_COLUMNS}, []
    if "id" not in columns or not cells.roles:
        raise source.error(f"its columns are {listed(table.header)}, but {ANCHORS_FORM}")
    if ignored := [name for n, name in enumerate(table.header) if n not in columns.values()]:
        source.note(f"Ignored columns of the anchors: {listed(ignored)}.")
    rows: list[tuple[int, Anchor]] = []
    for line, row in table.rows():
        if len(rows) == MAX_ANCHORS:
            raise source.error(f"there are over {MAX_ANCHORS:,} anchors; train from a survey alone")
        try:
            if anchor := parse_anchor(row, columns, partial(cells.details, line=line)):
                rows.append((line, anchor))
            else:
                source.note(f"Passed over the totals on line {line}.")
        except ScanError as error:
            raise source.error(error, line=line) from error
    return rows


def _distinct(rows: list[tuple[int, Anchor]], source: Source) -> list[Anchor]:
    """The anchors with their ids as scans have them. A row that only repeats another does no harm."""
    shared = shared_addresses({anchor.id for _, anchor in rows})
    firsts: dict[str, tuple[int, Anchor]] = {}
    for line, written in rows:
        anchor = replace(written, id=shortened(written.id, shared))
        first_line, first = firsts.setdefault(anchor.id, (line, anchor))
        if first != anchor:
            cause = (
                f"the id {quoted(anchor.id)} is a duplicate, with another place at {source.where(first_line)}"
            )
            raise source.error(f"{cause}; keep one row for each anchor", line=line)
        if first_line != line:
            source.note(f"Passed over a duplicate row for the anchor {quoted(anchor.id)}.")
    return [anchor for _, anchor in firsts.values()]


def read_outlines(path: Path) -> tuple[RoomOutline, ...]:
    try:
        return outlines_in(json.loads(path.read_bytes()), str(path))
    except OSError as error:
        raise SurveyError(f"{path}: cannot read the outlines: {error.strerror or error}") from error
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise SurveyError(f"{path}: it is not JSON ({error}); give a list such as [{_OUTLINE}]") from error


def outlines_in(records: Any, name: str) -> tuple[RoomOutline, ...]:
    if not isinstance(records, list):
        raise SurveyError(f"{name}: the outlines must be a list, such as [{_OUTLINE}]")
    outlines = []
    for count, record in enumerate(records, 1):
        try:
            outlines.append(_outline(record))
        except ScanError as error:
            raise SurveyError(f"{name}, outline {count}: {error}") from error
    return tuple(outlines)


def _outline(record: Any) -> RoomOutline:
    try:
        corners = np.array(record["corners"], float)
    except (TypeError, ValueError, LookupError, OverflowError):
        corners = np.zeros(0)
    if corners.shape[1:] != (2,) or len(corners) < 3 or not (np.abs(corners) < 1e12).all():
        raise ScanError(f"an outline needs three or more corners, as in {_OUTLINE}")
    if np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise ScanError("its corners lie in one line, so it encloses nothing")
    building, floor = (parse_label(record.get(name), name) for name in ("building", "floor"))
    return RoomOutline(Space(building, floor, parse_room(record.get("room"))), corners)

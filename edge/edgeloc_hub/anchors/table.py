"""The text of ``anchors.csv``. People edit it too, so their columns, order and separator are kept."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial

from edgeloc.anchors import Anchor
from edgeloc.anchors.table import ANCHORS_FORM, anchor_columns, parse_anchor
from edgeloc.errors import ScanError
from edgeloc.formats.columns import LONGITUDES
from edgeloc.formats.documents import read_lines
from edgeloc.formats.entries import key_of
from edgeloc.formats.records import ScanLabels, parse_place
from edgeloc.formats.tables import UNCLOSED, Header, find_header, read_rows
from edgeloc.words import as_cell, quoted
from edgeloc_hub.errors import HubError
from edgeloc_hub.shapes import check_name

COLUMNS = tuple(field.name for field in fields(Anchor))

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class AnchorRow:
    anchor: Anchor | None
    """None for a row that is blank, or holds a comment, units or totals."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class AnchorTable:
    header: tuple[str, ...] = ("id", "building", "floor", "room", "x", "y")
    rows: tuple[AnchorRow, ...] = ()
    separator: str = ","
    title: str = ""
    """What stands before the header: a spreadsheet's byte order mark, and any lines."""

    @classmethod
    def parse(cls, content: bytes, name: object) -> "AnchorTable":
        rows, seen, line = [], set(), 1
        try:
            lines = list(read_lines(io.BytesIO(content)))
            header = find_header(lines, lambda cells: len(anchor_columns(cells))) or Header(",", [], 1)
            line, columns, keys = header.line, anchor_columns(header.cells), [*map(key_of, header.cells)]
            if "id" not in columns or columns.keys().isdisjoint(("room", "x")):
                raise ScanError(ANCHORS_FORM)
            if twice := [header.cells[n] for n in columns.values() if keys.count(keys[n]) > 1]:
                raise ScanError(f"several columns are named {quoted(twice[0])}; keep one")
            for line, cells, kind in read_rows(lines[header.line :], header):  # noqa: B007
                if kind == "unclosed":
                    raise ScanError(UNCLOSED)
                if anchor := _parse_row(cells, columns, header) if kind == "data" else None:
                    if anchor.id in seen:
                        raise ScanError(f"{quoted(anchor.id)} has a row already; keep one of the two")
                    seen.add(anchor.id)
                rows.append(AnchorRow(anchor, tuple(cells)))
        except ScanError as error:
            raise HubError(f"{name}, line {line}: {error}") from None
        title = "\ufeff" * content.startswith(_MARKS) + "".join(lines[: header.line - 1])
        return cls(tuple(header.cells), tuple(rows), header.separator, title.replace("\n", "\r\n"))

    @property
    def anchors(self) -> list[Anchor]:
        return [row.anchor for row in self.rows if row.anchor]

    @property
    def degrees(self) -> bool:
        column = anchor_columns(self.header).get("x")
        return column is not None and key_of(self.header[column]) in LONGITUDES

    def holding(self, anchors: Iterable[Anchor]) -> "AnchorTable":
        """With just these anchors. A row changes only in the cells whose values differ."""
        wanted = {anchor.id: anchor for anchor in anchors}
        used = (key for key in COLUMNS if any(getattr(one, key) is not None for one in wanted.values()))
        header = (*self.header, *(key for key in used if key not in anchor_columns(self.header)))
        rows = []
        for row in self.rows:
            if row.anchor is None:
                rows.append(row)
            elif anchor := wanted.pop(row.anchor.id, None):
                rows.append(self._written(row, anchor, header))
        rows += [self._written(AnchorRow(None, ()), anchor, header) for anchor in wanted.values()]
        return replace(self, header=header, rows=tuple(rows))

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        plain = csv.writer(text, delimiter=self.separator)
        # A spreadsheet may split at another separator, and would then run the rest of a name as a formula.
        quoting = csv.writer(text, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        for cells in (self.header, *(row.cells for row in self.rows)):
            is_plain = self.separator != " " and set(",;\t").isdisjoint("".join(cells))
            (plain if is_plain else quoting).writerow(cells)
        return (self.title + text.getvalue()).encode(errors="surrogateescape")

    def _written(self, row: AnchorRow, anchor: Anchor, header: tuple[str, ...]) -> AnchorRow:
        cells = [*row.cells[: len(header)], *[""] * (len(header) - len(row.cells))]
        for key, column in anchor_columns(header).items():
            if (value := getattr(anchor, key)) != getattr(row.anchor, key, None):
                cell = "" if value is None else str(as_cell(value))
                has_comma = isinstance(value, float) and self.separator == ";"
                cells[column] = cell.replace(".", ",") if has_comma else cell
        return AnchorRow(anchor, tuple(cells))


def _parse_row(cells: list[str], columns: Mapping[str, int], header: Header) -> Anchor | None:
    if "".join(cells[(width := len(header.cells)) :]).strip():
        raise ScanError("it has more cells than there are columns; put a name with a comma in quotes")
    row = cells + [""] * (width - len(cells))
    if anchor := parse_anchor(row, columns, partial(_place_in, columns, header.separator)):
        for name in (anchor.id, anchor.building, anchor.floor, anchor.room):
            if isinstance(name, str):
                check_name(name)
    return anchor


def _place_in(columns: Mapping[str, int], separator: str, row: list[str]) -> ScanLabels:
    values = {key: row[column] for key, column in columns.items()}
    if separator != ",":  # Between commas, a comma in a number may mark its thousands.
        values |= {key: values.get(key, "").replace(",", ".") for key in "xy"}
    return parse_place(values)

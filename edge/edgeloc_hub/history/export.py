"""Stored fixes as JSON and as CSV, a batch at a time, so that a long history needs little memory."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from pydantic import TypeAdapter

from edgeloc_hub.history.store import FIELDS, Row

_RECORDS = TypeAdapter(list[dict[str, object]])
_CSV_FIELDS = ("time", "device", *(name for name in FIELDS if name not in ("time", "device")))
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_json(batches: Iterable[list[Row]]) -> Iterator[bytes]:
    """One list. As in ``Fix.to_json``, the last field, ``reason``, is left out where there is none."""
    yield b"["
    for number, batch in enumerate(batches):
        records = [dict(zip(FIELDS, row if row[-1] else row[:-1], strict=False)) for row in batch]
        yield (b"," if number else b"") + _RECORDS.dump_json(records)[1:-1]
    yield b"]"


def as_csv(batches: Iterable[list[Row]]) -> Iterator[bytes]:
    yield _lines([_CSV_FIELDS])
    for batch in batches:
        yield _lines(map(_cells, batch))


def _cells(row: Row) -> list[object]:
    record = dict(zip(FIELDS, row, strict=True))
    record["time"] = datetime.fromtimestamp(record["time"], UTC).isoformat(timespec="milliseconds")
    return [_as_text(record[name]) for name in _CSV_FIELDS]


def _as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    # Quoting all text also keeps a name in one cell where a spreadsheet splits at semicolons.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()

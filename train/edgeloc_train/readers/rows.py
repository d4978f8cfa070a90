"""A survey's table: its header, even where it lacks one, and its rows of data."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

from edgeloc.formats.entries import key_of
from edgeloc.formats.sightings import valid_address
from edgeloc.formats.tables import (
    HEADER_WITHIN,
    SEPARATORS,
    UNCLOSED,
    Header,
    are_totals,
    find_header,
    read_rows,
    split_line,
)
from edgeloc.scan import MAX_SCAN_BYTES
from edgeloc.words import counted, listed
from edgeloc_train.advice import Option
from edgeloc_train.readers.columns import header_score, stem
from edgeloc_train.readers.source import Source
from edgeloc_train.readers.values import tidy

FORMS = (
    "give JSON Lines, a table with a column for each access point (`room,ap1,ap2`), "
    "one with a row for each reading (`scan,room,bssid,rssi`), "
    "or levels and labels as two files with equally many rows"
)
_SAMPLE_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    separator: str
    header: list[str]
    header_line: int

    def lines(self) -> Iterator[str]:
        """The lines below the header that hold anything."""
        blank = f"{SEPARATORS}\n"
        return (line for line in islice(self.source.lines(), self.header_line, None) if line.strip(blank))

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key_of, self.header))

    @cached_property
    def _slot_starts(self) -> set[int]:
        """Where a row may end early, if the header ends in repeats of a group such as ``MAC1,Signal1``."""
        stems = [stem(key) for key in self.keys]
        size = [*stems[-2::-1], stems[-1]].index(stems[-1]) + 1
        starts = range(len(stems) - size, 0, -size) if size > 1 and not valid_address(self.header[-1]) else ()
        return set(takewhile(lambda start: stems[start : start + size] == stems[-size:], starts))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows."""
        return [row for _, row in islice(self.rows(), 1 + _SAMPLE_CELLS // len(self.header))]

    def cells(self, columns: list[int]) -> Iterator[str]:
        """The tidy cells of some columns, for a look ahead where one cell alone is ambiguous."""
        return filter(None, (tidy(row[column]) for _, row in self.rows() for column in columns))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data, as wide as the header, with its line. A last row of totals is left out."""
        width, held = len(self.header), None
        lines = islice(self.source.lines(), self.header_line, None)
        for line, row, kind in read_rows(lines, Header(self.separator, self.header, self.header_line)):
            if kind == "data":
                if len(row) != width and not (row := self._fitted(row, line)):
                    continue
                if held:
                    yield held
                held = line, row
            elif kind == "unclosed":
                raise self.source.error(UNCLOSED, line=line)
            elif kind == "header":
                self.source.note("Passed over a repeat of the header.")
            elif kind == "units":
                self.source.note(f"Passed over the units on line {line}.")
        if held and are_totals(held[1]):
            self.source.note(f"Passed over the totals on line {held[0]}.")
        elif held:
            yield held

    def _fitted(self, row: list[str], line: int) -> list[str]:
        """The row as wide as the header, or no cells for a short row of totals."""
        width = len(self.header)
        is_cut = len(row) < width and len(row) - (not row[-1]) not in self._slot_starts
        if is_cut and are_totals(row):
            self.source.note(f"Passed over the totals on line {line}.")
            return []
        if is_cut and not (self.source.options.no_header and any(map(valid_address, row))):
            cause = f"it is cut short, or this is no table, such as a log of several sensors; {FORMS}"
        elif "".join(row[width:]).strip():
            cause = f"a value that holds {self.separator!r} needs quotes"
        else:
            return row[:width] + [""] * (width - len(row))
        misfit = f"the row has {counted(len(row), 'cell')}, but the table has {width} columns"
        raise self.source.error(f"{misfit}; {cause}", line=line)


def find_table(source: Source, forms: str = FORMS, score: Callable[[list[str]], int] | None = None) -> Table:
    """Without ``score``, the header is the early line that names most of a survey's known columns."""
    options = source.options
    lines = [line[: MAX_SCAN_BYTES // 4] for line in islice(source.lines(), HEADER_WITHIN)]
    data = [(n, line) for n, line in enumerate(lines) if line.strip() and not line.startswith("#")]
    if options.no_header and data:
        separator = _separator(data[0][1])
        widths = {len(split_line(line, separator)) for _, line in data}
        if separator == " " and len(widths) > 1 and not re.search(r"(^| )-\d", data[0][1]):
            separator, widths = ",", {1}  # The spaces stand within names.
        elif len(widths) > 1:
            widths = {len(split_line(line, separator)) for line in source.lines() if line[:1] != "#"}
        return Table(source, separator, [str(column + 1) for column in range(max(widths))], data[0][0])
    found = find_header(lines, score or (lambda cells: header_score(cells, options)))
    if found is None and data and not re.search(r"(?<!\w)\d|[{\[]", first := data[0][1]):
        # The labels may be in another file. No line of data is without a number.
        separator = _separator(first.replace(" ", ""))
        found = Header(separator, split_line(first, separator), data[0][0] + 1)
    if found is None:
        cause = f"found no header that names {listed([*options.columns.values()]) or 'a label'}; {forms}"
        no_header = "; if there is no header, add ", Option("no_header", True)
        if forms != FORMS:
            raise source.error(cause)  # Those options are a survey's.
        raise source.error(cause, "; name the label with ", Option("columns", "room"), *no_header)
    separator, header, number = found
    if number > 1:
        source.note(f"Passed over what stands above the header on line {number}.")
    # A header that was typed as a comment may have another separator than the rows.
    below = next((line for n, line in data if n >= number), "")
    if separator not in below and len(split_line(below, other := _separator(below))) == len(header):
        separator = other
    return Table(source, separator, header, number)


def _separator(line: str) -> str:
    return next((separator for separator in SEPARATORS if len(split_line(line, separator)) > 1), ",")

"""A survey's file, or a table in memory, as lines of text that may be read more than once."""

import io
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from edgeloc.errors import ScanError, SurveyError
from edgeloc.formats.documents import TOO_LARGE, read_lines
from edgeloc.formats.tables import WORKBOOKS
from edgeloc.scan import MAX_SCAN_BYTES
from edgeloc.words import listed
from edgeloc_train.advice import Advice, Option
from edgeloc_train.readers.options import OTHER_UNITS, ReadOptions, if_not_heard

# A real, sparse table such as UJIIndoorLoc's unpacks 30-fold. Only endless repetition unpacks 200-fold.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 32 * 2**20
MAX_PIPED_BYTES = 2**30

_MOST_NOTES = 20
_EXPANDS = f"it unpacks to over {MAX_EXPANSION} times its size, the limit; if it is a survey, unpack it first"
_FOREIGN = {b"\xfd7zXZ": "xz", b"BZh9": "bzip2", b"(\xb5/": "zstd", b"PAR1": "Parquet", b"SQLite ": "SQLite"}


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    content: Path | bytes = b""
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: list[str] = field(default_factory=list)

    def note(self, *parts: object) -> None:
        text = Advice(*parts)
        if len(self.notes) < _MOST_NOTES and text not in self.notes:
            self.notes.append(text)

    def where(self, line: int | None) -> str:
        return self.name if line is None else f"{self.name}, line {line}"

    def error(self, *cause: object, line: int | None = None) -> SurveyError:
        """An option that was given is left out, with the part before it, which must introduce it alone."""
        message = Advice(f"{self.where(line)}: ", *cause)
        # The parsers of scans know no options, so the one that mends their error is added here.
        if message.endswith("as UTF-8"):
            message = Advice(message, ", or name its encoding, most likely ", Option("encoding", "cp1252"))
        elif message.endswith(("not a percentage", "another adapter")):
            message = Advice(message, OTHER_UNITS, if_not_heard(None))
        pairs = pairwise([*message.parts, ""])
        return SurveyError(Advice(*(pair[0] for pair in pairs if not any(map(self.options.has, pair)))))

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def lines(self) -> Iterator[str]:
        unpacked, allowed = 0, FREE_EXPANSION_BYTES
        try:
            with self.open() as file:
                for number, line in enumerate(read_lines(file, self.options.encoding), 1):
                    if (size := len(line)) > MAX_SCAN_BYTES and not line.endswith("\n"):
                        raise self.error(TOO_LARGE, line=number)
                    # Each line counts 16 bytes extra, since even an empty one takes time to read.
                    if (unpacked := unpacked + size + 16) > allowed and unpacked > (
                        allowed := MAX_EXPANSION * file.tell()
                    ):
                        raise self.error(_EXPANDS)
                    yield line.removeprefix("\ufeff")  # Joined files have a byte order mark at each joint.
        except ScanError as error:
            raise self.error(error) from error


@contextmanager
def open_source(path: Path, options: ReadOptions, content: str = "survey") -> Iterator[Source]:
    """``-`` is standard input. A pipe is copied to a temporary file."""
    name = "standard input" if str(path) == "-" else str(path)
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = path if str(path) != "-" and path.is_file() else _spool(path, Path(folder, "piped"))
            with path.open("rb") as file:
                start = file.read(16)
        except OSError as error:
            raise SurveyError(f"{name}: cannot read the {content}: {error.strerror or error}") from error
        source = Source(name, path, options)
        if not start:
            way_out = "collect scans with `edgeloc survey`" if content == "survey" else f"list the {content}"
            raise source.error(f"the file is empty; {way_out}")
        if kind := next((kind for magic, kind in _FOREIGN.items() if start.startswith(magic)), None):
            raise source.error(f"{kind} files are not read; unpack it, or export its table as CSV")
        yield _sheet(source, path) if start.startswith(WORKBOOKS) else source


def _spool(pipe: Path, copy: Path) -> Path:
    opened = nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb")
    with opened as stream, copy.open("wb") as file:
        while block := stream.read(2**20):
            if file.tell() >= MAX_PIPED_BYTES:
                raise OSError(f"a pipe may hold {MAX_PIPED_BYTES >> 30} GiB; save it as a file")
            file.write(block)
    return copy


def _sheet(book: Source, path: Path) -> Source:
    import pandas as pd  # It is slow to import, and most files are no workbooks.
    from python_calamine import CalamineError

    try:
        members = zipfile.ZipFile(path).infolist() if zipfile.is_zipfile(path) else []
        unpacked = sum(member.file_size for member in members)
        if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size):
            raise book.error(_EXPANDS)
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except (CalamineError, zipfile.BadZipFile) as error:
        raise book.error(f"it is no workbook ({error}); unpack a zip, or save the sheet as CSV") from error
    chosen, most = book.options.sheet, max(map(len, sheets.values()))
    name, *equals = [chosen] if chosen else [name for name in sheets if len(sheets[name]) == most]
    if equals or name not in sheets:
        cause = f"sheets {listed([name, *equals])} are equally long" if equals else f"no sheet is {name!r}"
        raise book.error(cause, *(Advice("; try ", Option("sheet", each)) for each in sheets))
    if len(sheets) > 1 and not chosen:
        book.note(f"Read only the longest sheet, {name!r}. ", Option("sheet"), " chooses another.")
    return replace(book, content=sheets[name].to_csv(header=False, index=False).encode("utf-8-sig"))

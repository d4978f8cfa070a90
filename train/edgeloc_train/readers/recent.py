"""Reads the unlabelled scans of ``edgeloc train --recent``."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from edgeloc.errors import ScanError
from edgeloc.formats import read_scans
from edgeloc.scan import Scan
from edgeloc_train.readers import ReadOptions, read_file

_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def read_recent(paths: Iterable[Path], options: ReadOptions) -> Iterator[Scan]:
    """The scans of the files in order: captures as ``predict`` reads them, or tables. Labels are ignored."""
    for path in paths:
        name = "standard input" if str(path) == "-" else str(path)
        if path.suffix.lower() in _TABLES:
            yield from read_file(path, options).survey().scans()
            continue
        try:
            with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
                for item in read_scans(stream, name, options.signal):
                    if isinstance(item, ScanError):
                        raise item
                    yield item
        except OSError as error:
            raise ScanError(f"{path}: {error.strerror or error}; give --recent a file of scans") from error

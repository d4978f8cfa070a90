"""Turns a byte stream into lines, as they arrive."""

import io
import json
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from edgeloc.errors import ScanError
from edgeloc.scan import MAX_SCAN_BYTES

TOO_LARGE = f"the scan is larger than the limit of {MAX_SCAN_BYTES >> 20} MiB; give many scans as JSON Lines"
_ENDLESS = 8 * MAX_SCAN_BYTES


def read_lines(stream: Any, encoding: str | None = None, single: bool = False) -> Iterator[str]:
    """Lines with their ends. One that passes the limit on a scan is cut just past it, to bound the memory.

    With ``single``, all the lines together are held to that limit, however far gzip would unpack them.
    Bytes that do not decode become lone surrogates, which do no harm in an SSID and are refused in a label.
    """
    try:
        source: Any = io.BufferedReader(_Borrowed(stream))
        if source.peek(2).startswith(b"\x1f\x8b"):
            import gzip

            source = gzip.GzipFile(fileobj=source)
        # A byte order mark overrides the encoding that was named, which may be meant for another file.
        shown = json.detect_encoding(source.peek(4)[:4])
        text = io.TextIOWrapper(source, (shown == "utf-8" and encoding) or shown, "surrogateescape")
        length = 0
        for line in iter(partial(text.readline, MAX_SCAN_BYTES + 1), ""):
            if single and (length := length + len(line)) > MAX_SCAN_BYTES + 1:
                raise ScanError(TOO_LARGE)
            yield line
            while len(line) > MAX_SCAN_BYTES and not line.endswith("\n"):
                line = text.readline(MAX_SCAN_BYTES + 1)
                length = 0 if line.endswith("\n") else length + len(line)
                if length >= _ENDLESS:
                    raise ScanError("stopped reading, since the line that is too large seems to have no end")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise ScanError(f"cannot read it to the end ({error}); it is damaged or cut short") from error


class _Borrowed(io.RawIOBase):
    """The caller's stream. It gives what has arrived without waiting for more, and is never closed."""

    def __init__(self, stream: Any) -> None:
        self.readinto = getattr(stream, "readinto1", stream.readinto)  # type: ignore[method-assign]

    closed = False  # The inherited property is slow, and is read for every line.

    def readable(self) -> bool:
        return True

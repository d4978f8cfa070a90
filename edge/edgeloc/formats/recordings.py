"""Reads input that may hold receivers' packets among its scans, and joins the packets into scans."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import BinaryIO, TypeAlias

from edgeloc.errors import ScanError
from edgeloc.formats.documents import read_documents
from edgeloc.formats.objects import scan_from_object
from edgeloc.formats.packets import is_packets, parse_packets, refuse_key
from edgeloc.packet import Packet, ReceiverState
from edgeloc.scan import Scan, Signal

Item: TypeAlias = Scan | Packet | ReceiverState | ScanError

_UNTIMED = 'the packet has no time; a recording needs one in each, such as "time": 1700000000.25'
_FEWEST_RESTARTS, _PACKETS_TO_A_RESTART = 5, 20
"""Time that goes back this often belongs to a shuffled file, not to one walk after another."""


def read_items(stream: BinaryIO, name: str, signal: Signal = "rssi") -> Iterator[Item]:
    """Each scan or packet as it arrives, or in its place an error that names the file and the line."""
    for document in read_documents(stream):
        try:
            value = document.unwrap()
            if not is_packets(value):
                yield scan_from_object(value, signal)
                continue
        except ScanError as error:
            yield document.blame(name, error)
            continue
        for item in parse_packets(value):
            try:
                if isinstance(item, Packet):
                    refuse_key(item)
                    item = ScanError(_UNTIMED) if item.time is None else item
            except ScanError as error:
                item = error
            yield document.blame(name, item) if isinstance(item, ScanError) else item


def read_recording(
    read: Callable[[], Iterable[Item]], can_reread: bool, expected: Iterable[str] = ()
) -> Iterator[Scan | ScanError]:
    """The scans of ``read()``, and those that its packets make.

    Packets that are out of order are sorted, if the input can be read again to find that out. Otherwise they
    are joined as they come, in flat memory.
    """
    items = iter(read())
    for item in items:
        if isinstance(item, Scan | ScanError):
            yield item
            continue
        rest = chain([item], items)
        if can_reread and not _is_in_order(read()):
            from edgeloc.ordering import in_order  # it needs numpy, which `edgeloc scan` does not wait for

            yield from _join(in_order(rest), expected, is_sorted=True)
        else:
            yield from _join(rest, expected, is_sorted=can_reread)
        return


def _is_in_order(items: Iterable[Item]) -> bool:
    latest = -math.inf
    for item in items:
        if isinstance(item, Packet) and item.time is not None:
            if item.time < latest:
                return False
            latest = item.time
    return True


def _join(items: Iterator[Item], expected: Iterable[str], is_sorted: bool) -> Iterator[Scan | ScanError]:
    from edgeloc.joining import MAX_RECEIVERS, MAX_TAGS, Replay

    replay = Replay(expected)
    for count, item in enumerate(items):
        if isinstance(item, Scan | ScanError):
            yield item
            continue
        scans = replay.add(item)
        if not is_sorted and replay.restarts > _FEWEST_RESTARTS + count / _PACKETS_TO_A_RESTART:
            yield ScanError(
                "the piped packets are not in order of time; name their file, and they are sorted"
            )
            return
        yield from scans
    yield from replay.finish()
    if dropped := replay.joiner.dropped:
        yield ScanError(
            f"skipped {dropped:,} packets, since at most {MAX_TAGS:,} tags and {MAX_RECEIVERS:,} receivers "
            "are joined at once; split the file by tag"
        )

"""The packets of a recording, and the scans that they make."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from edgeloc.errors import ScanError
from edgeloc.packets.advertisement import KEY_PREFIX
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.packets.parsing import parse_packets, plain_packet, refuse_key
from edgeloc.packets.renaming import OldNames
from edgeloc.scan import MAX_SCAN_BYTES, Scan, parse_time

if TYPE_CHECKING:
    from edgeloc.model.manifest import Manifest

Item: TypeAlias = Scan | Packet | ReceiverState | ScanError

_UNTIMED = 'the packet has no time; a recording needs one in each, such as "time": 1700000000.25'
_STATED_TIME = re.compile(rb'time[\s_]*+"\s*+:([^,}]*+)')
_SKIMMED_BYTES = 2**16
_QUOTES_OF_A_PACKET = 12
_FEWEST_RESTARTS = 5
_PACKETS_TO_A_RESTART = 20
"""Input is shuffled if time goes back once in this many packets, beyond the first ``_FEWEST_RESTARTS``."""


def timed_packets(value: Any) -> Iterator[Item]:
    return map(_for_recording, parse_packets(value))


def plain_lines(lines: list[str]) -> tuple[Packet, ...] | None:
    """The packets, if each line is a plain one with a time. Parsing many at once is much faster."""
    text = ",".join(lines)
    # Four keys and two names take this many quotes. So no key is repeated, which `json` would let pass.
    if text.count('"') != _QUOTES_OF_A_PACKET * len(lines) or "\\" in text or KEY_PREFIX in text.lower():
        return None
    try:
        values = json.loads(f"[{text}]")
    except (ValueError, RecursionError):
        return None
    packets = tuple([one for one in map(plain_packet, values) if one and one.time is not None])
    return packets if len(packets) == len(values) == len(lines) else None


def _for_recording(item: Item) -> Item:
    if not isinstance(item, Packet):
        return item
    try:
        refuse_key(item)
    except ScanError as error:
        return error
    return ScanError(_UNTIMED) if item.time is None else item


def stated_times(stream: BinaryIO) -> Iterator[float]:
    """Every time that a recording states, from its bytes alone, which is much faster than parsing it.

    Raises ScanError if the recording is packed, or not in UTF-8.
    """
    while block := stream.read(_SKIMMED_BYTES) + stream.readline(MAX_SCAN_BYTES):
        if b"\0" in block:  # Both gzip and UTF-16 have such bytes.
            raise ScanError("it must be parsed")
        for stated, _ in groupby(_STATED_TIME.findall(block.lower())):
            try:
                time: float | str = float(stated)
            except ValueError:
                time = stated.decode(errors="replace").strip().strip('"')
            yield parse_time(time) or 0.0


def join_packets(
    items: Iterator[Item],
    reread: Callable[[], Iterable[Item]] | None,
    manifest: "Manifest | None",
    renamed: Mapping[str, str],
    skim: Callable[[], Iterable[float | ScanError]] | None = None,
) -> Iterator[Scan | ScanError]:
    """Packets that are out of order are sorted, if the input can be read again to find that out.

    Otherwise they are joined as they come, in flat memory.
    """
    if reread and not (skim and _never_go_back(skim())) and not _is_in_order(reread()):
        from edgeloc.packets.ordering import in_order  # It needs numpy, which is slow to import.

        items = in_order(items)
    expected = manifest.access_points if manifest else ()
    joined = _join(
        items, expected, OldNames(renamed, expected) if renamed else None, is_sorted=reread is not None
    )
    if manifest is None:
        return joined
    from edgeloc.packets.screening import screened  # It needs numpy too.

    return screened(joined, manifest)


def _never_go_back(times: Iterable[float | ScanError]) -> bool:
    """False also if a time cannot be read."""
    latest = -math.inf
    try:
        for time in times:
            if isinstance(time, ScanError) or time < latest:
                return False
            latest = time
    except ScanError:
        return False
    return True


def _is_in_order(items: Iterable[Item]) -> bool:
    return _never_go_back(one.time for one in items if isinstance(one, Packet) and one.time is not None)


def _join(
    items: Iterator[Item], expected: Iterable[str], renaming: OldNames | None, is_sorted: bool
) -> Iterator[Scan | ScanError]:
    from edgeloc.packets.joining import MAX_RECEIVERS, MAX_TAGS, Replay

    replay = Replay(expected)
    for count, item in enumerate(items):
        if isinstance(item, (Scan, ScanError)):
            yield item
            continue
        report = renaming.of_report(item) if renaming else item
        scans = replay.add(report) if report else []
        if not is_sorted and replay.restarts > _FEWEST_RESTARTS + count / _PACKETS_TO_A_RESTART:
            yield ScanError(
                "the piped packets are not in order of time; name their file, and they are sorted"
            )
            return
        if scans:
            yield from scans
    yield from replay.finish()
    if dropped := replay.joiner.dropped:
        yield ScanError(
            f"skipped {dropped:,} packets, since at most {MAX_TAGS:,} tags and {MAX_RECEIVERS:,} receivers "
            "are joined at once; split the file by tag"
        )

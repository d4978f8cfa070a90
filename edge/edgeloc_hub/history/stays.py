"""A device's fixes as stays, packed into blocks of a few bytes a stay.

A stay is a series of fixes that tell the same place. It keeps its middle fix, its two ends and its count.
A block is compressed JSON. It is stored in users' databases, so every later release must read it.
"""

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median
from typing import Any, NamedTuple, TypeAlias

from edgeloc.fix import Label
from edgeloc.lengths import Lengths
from edgeloc.site import Frame

FixRecord: TypeAlias = dict[str, Any]
"""What ``Fix.to_json`` gives. Making a Fix of each row first would slow an export."""

BLOCK_SECONDS = 3600
"""No block spans more, which bounds the search for those that cover a time."""
_REACH = 0.75
"""In radii: how far a fix may be from the first of its stay."""
_TICKS = 10
"""Times are kept to a tenth of a second."""


class StoredFix(NamedTuple):
    """The columns of a fix in the database."""

    time: float
    status: str
    building: Label | None
    floor: Label | None
    room: str | None
    x: float | None
    y: float | None
    radius: float | None
    confidence: float | None
    heard: int
    known: int
    reason: str | None


@dataclass(frozen=True)
class Block:
    first: float
    last: float
    content: bytes


def as_record(fix: Sequence[Any], device: str, shift: float) -> FixRecord:
    """``fix`` has the fields of a ``StoredFix``."""
    time, status, building, floor, room, x, y, radius, confidence, heard, known, reason = fix
    record = {
        "status": status,
        "building": building,
        "floor": floor,
        "room": room,
        "x": x,
        "y": y,
        "radius": radius,
        "confidence": confidence,
        "heard": heard,
        "known": known,
        "time": time + shift,
        "device": device,
    }
    return record if reason is None else record | {"reason": reason}


def pack(fixes: Sequence[StoredFix], degrees: bool, timeout: float) -> Iterator[Block]:
    """The fixes are in the order of time. A silence of over ``timeout`` ends a stay."""
    for _, some in groupby(fixes, lambda fix: (fix.time - fixes[0].time) // (BLOCK_SECONDS - 1)):
        yield _pack(list(_split(list(some), degrees, timeout)), degrees)


def unpack(content: bytes, since: float, until: float, timeout: float) -> Iterator[tuple[Any, ...]]:
    """The fields of a ``StoredFix``, for the stays that touch a span. The caller cuts them to it.

    A stay gives its fix at both ends, and often enough between them that it never looks silent.
    """
    kinds, decimals, point_decimals, pace, columns = json.loads(zlib.decompress(content))
    lengths, points = 10.0**decimals, 10.0**point_decimals
    end = x = y = 0
    for kind, pause, ticks, surplus, x_step, y_step, radius, percent, heard, unknown in zip(
        *columns, strict=True
    ):
        start = end + pause
        end, x, y = start + ticks, x + (x_step or 0), y + (y_step or 0)
        if end < since * _TICKS - 1:
            continue
        if start > until * _TICKS + 1:
            return
        status, building, floor, room, reason = kinds[kind]
        fix = (
            *(status, building, floor, room),
            *((None, None) if x_step is None else (x / points, y / points)),
            None if radius is None else radius / lengths,
            None if percent is None else percent / 100,
            *(heard, heard - unknown, reason),
        )
        yield (start / _TICKS, *fix)
        steps = min(_paces(ticks, pace) + surplus, math.ceil(2 * ticks / _TICKS / timeout))
        for step in range(1, steps + 1):
            yield ((start + ticks * step // steps) / _TICKS, *fix)


def _paces(ticks: int, pace: int) -> int:
    """How many fixes would follow a stay's first at the block's pace. Only the surplus is stored."""
    return (ticks + pace // 2) // pace


def _kind(fix: StoredFix) -> tuple[object, ...]:
    return fix.status, fix.building, fix.floor, fix.room, fix.reason


def _split(fixes: Sequence[StoredFix], degrees: bool, timeout: float) -> Iterator[list[StoredFix]]:
    origin = next(((fix.x, fix.y) for fix in fixes if fix.x is not None and fix.y is not None), (0.0, 0.0))
    x_scale, y_scale = Frame(origin, degrees).scale

    def is_near(fix: StoredFix, first: StoredFix) -> bool:
        if fix.x is None or fix.y is None or first.x is None or first.y is None:
            return fix.x == first.x
        distance = math.hypot((fix.x - first.x) * x_scale, (fix.y - first.y) * y_scale)
        return distance <= _REACH * (fix.radius or 0)

    stay = [fixes[0]]
    for last, fix in pairwise(fixes):
        if fix.time - last.time > timeout or _kind(fix) != _kind(last) or not is_near(fix, stay[0]):
            yield stay
            stay = []
        stay.append(fix)
    yield stay


def _pack(stays: Sequence[Sequence[StoredFix]], degrees: bool) -> Block:
    """Each column holds small whole numbers that are much alike, so it compresses well."""
    middles = [stay[len(stay) // 2] for stay in stays]
    # Lengths are kept to a tenth of the usual radius, or finer.
    decimals = 1 - math.floor(math.log10(median([fix.radius for fix in middles if fix.radius] or [0.01])))
    point_decimals = Lengths(decimals=decimals, degrees=degrees).coordinate_decimals
    seconds = sum(stay[-1].time - stay[0].time for stay in stays)
    pace = max(round(seconds * _TICKS / max(sum(len(stay) - 1 for stay in stays), 1)), 1)
    kinds: dict[tuple[object, ...], int] = {}
    rows, end, x, y = [], 0, 0, 0
    for stay, fix in zip(stays, middles, strict=True):
        start, before = round(stay[0].time * _TICKS), end
        end = round(stay[-1].time * _TICKS)
        steps: Sequence[int | None] = None, None
        if fix.x is not None and fix.y is not None:
            new_x, new_y = round(fix.x * 10**point_decimals), round(fix.y * 10**point_decimals)
            steps, x, y = (new_x - x, new_y - y), new_x, new_y
        rows.append(
            (
                kinds.setdefault(_kind(fix), len(kinds)),
                *(start - before, end - start, len(stay) - 1 - _paces(end - start, pace), *steps),
                # Rounding never makes a fix look surer than it was.
                None if fix.radius is None else math.ceil(round(fix.radius * 10**decimals, 6)),
                None if fix.confidence is None else math.floor(round(fix.confidence * 100, 6)),
                *(fix.heard, fix.heard - fix.known),
            )
        )
    block = list(kinds), decimals, point_decimals, pace, list(zip(*rows, strict=True))
    content = zlib.compress(json.dumps(block, separators=(",", ":")).encode())
    return Block(round(stays[0][0].time * _TICKS) / _TICKS, end / _TICKS, content)

"""Finds the corrections that a later one overrules, so that the owner's newest word on a spot counts."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from edgeloc.formats.records import Record
from edgeloc.surveying.logbook import Logbook, parse_lines
from edgeloc.surveying.packet_scans import as_scans
from edgeloc.surveying.straying import LEAST_TRUSTED, spreads_apart

_MOST_SPREADS = 1.1
"""Visits that differ by more may be of two spots. Walks in neighbouring rooms often differ by only 1.3."""
_FAR_METRES = 8.0
"""Nearer points often sound alike, so both corrections may be right."""

_Ruler: TypeAlias = Callable[[tuple[float, float], tuple[float, float]], float]


def overruled(logbook: Logbook, visits: Sequence[str], settled: int, metres_between: _Ruler) -> list[str]:
    """``visits`` are oldest first. The first ``settled`` overrule no more, so what is restored stays."""
    is_named = re.compile("|".join(map(re.escape, visits)).encode()).search
    scans = defaultdict[object, list[Record]](list)
    for record in as_scans(parse_lines(filter(is_named, logbook.lines()))):
        scans[record.visit].append(record)
    return [
        old
        for index, old in enumerate(visits)
        if any(
            _contradicts(scans[old], scans[new], metres_between) for new in visits[max(index + 1, settled) :]
        )
    ]


def _contradicts(old: list[Record], new: list[Record], metres_between: _Ruler) -> bool:
    """Whether they sound like one spot, and yet lie far apart or differ in a label that both have."""
    if min(len(old), len(new)) < LEAST_TRUSTED:
        return False
    was, now = old[0].place, new[0].place
    labels = ((getattr(was, name), getattr(now, name)) for name in ("building", "floor", "room"))
    differs = any(first != second and None not in (first, second) for first, second in labels)
    if not (differs or was.x is None or was.y is None or now.x is None or now.y is None):
        differs = metres_between((was.x, was.y), (now.x, now.y)) > _FAR_METRES
    return differs and spreads_apart([one.scan for one in old], [one.scan for one in new]) <= _MOST_SPREADS

"""Finds the corrections that a later one overrules, so that the owner's newest word on a spot counts."""

import re
from collections import defaultdict
from collections.abc import Sequence

from edgeloc.formats.records import Record
from edgeloc.surveying.logbook import Logbook, parse_lines
from edgeloc.surveying.packet_scans import as_scans
from edgeloc.surveying.straying import LEAST_TRUSTED, has_strayed


def overruled(logbook: Logbook, visits: Sequence[str], settled: int) -> list[str]:
    """``visits`` are oldest first. The first ``settled`` overrule no more, so what is restored stays."""
    is_named = re.compile("|".join(map(re.escape, visits)).encode()).search
    scans = defaultdict[object, list[Record]](list)
    for record in as_scans(parse_lines(filter(is_named, logbook.lines()))):
        scans[record.visit].append(record)
    return [
        old
        for index, old in enumerate(visits)
        if any(_contradicts(scans[old], scans[new]) for new in visits[max(index + 1, settled) :])
    ]


def _contradicts(old: list[Record], new: list[Record]) -> bool:
    """Whether they sound like one spot, and differ in a label that both have."""
    if min(len(old), len(new)) < LEAST_TRUSTED:
        return False
    labels = (
        (getattr(old[0].place, n), getattr(new[0].place, n)) for n in ("building", "floor", "room", "x", "y")
    )
    differs = any(first != second and None not in (first, second) for first, second in labels)
    return differs and not has_strayed([one.scan for one in old], [one.scan for one in new])

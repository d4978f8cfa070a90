"""Splits a log of a tool's listings into scans.

Where a listing starts again and its addresses repeat, it is a new scan. Listings that name different
interfaces belong to one scan, and so do listings that share no address, such as those of two bands.

A repeated address alone proves nothing, since one listing may show a hidden network twice.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from edgeloc.formats.sightings import Sighting, Start, valid_address

_LOOK_AHEAD = 100
"""How many records are read to judge whether a listing has started again."""
_CONVINCING_REPEATS = 10


def under_heading(listing: Sequence[Sighting], interface: str | None = None) -> list[Sighting]:
    """The records of a listing whose start the tool has marked."""
    return [
        replace(record, interface=interface or record.interface, start=Start.NO if n else Start.MARKED)
        for n, record in enumerate(listing)
    ]


def split_log(records: Sequence[Sighting]) -> list[Sequence[Sighting]]:
    """The records of each scan, in order. There is always at least one scan."""
    # A key identifies a network across listings. A record without an address matches no other.
    addresses = [valid_address(record.address) for record in records]
    keys: list[Hashable] = [(a, records[n].interface) if a else n for n, a in enumerate(addresses)]
    scans, start = [], 0
    while start < len(records):
        end = _end_of_scan(records, keys, start)
        scans.append(records[start:end])
        start = end
    return scans or [records]


def _end_of_scan(records: Sequence[Sighting], keys: list[Hashable], start: int) -> int:
    """The row at which the next scan begins, or the number of rows if there is none."""
    has_headings = records[0].start is Start.MARKED
    first_row: dict[Hashable, int] = {}
    last_start = dict.fromkeys(Start, start)
    previous = None
    for row in range(start, len(records)):
        record, key = records[row], keys[row]
        last_start[record.start] = row
        marked, likely = last_start[Start.MARKED], last_start[Start.LIKELY]
        first = first_row.setdefault(key, row)
        # The two records of a hidden network often stand side by side.
        is_twin = key == previous and max(marked, likely) < row and record.network is None
        previous = previous if key == row else key
        if first == row or is_twin:
            continue
        if first < marked and record.network == records[first].network:
            return marked
        is_hinted = max(marked, likely) > first
        ahead = _listing_from(records, keys, row, stop_at_hint=not is_hinted)
        repeated = [first_row[later] for later in ahead if first_row.get(later, row) < row]
        needed = _repeats_needed(records[first], record, is_hinted, len(first_row))
        if has_headings:
            # This tool prints headings. To believe that one was lost, most of the addresses must repeat.
            needed = max(3, min(len(first_row), _LOOK_AHEAD) * 2 / 3)
        if len(repeated) >= needed:
            if hint := next((hint for hint in (marked, likely) if hint > max(repeated)), None):
                return hint
            # The records just above may be repeats too, and then the new listing starts with them.
            while first_row[keys[row - 1]] < row - 1 and keys[row - 1] not in ahead:
                row -= 1
            return row
    return len(records)


def _repeats_needed(first: Sighting, again: Sighting, is_hinted: bool, listed: int) -> float:
    """How many addresses must repeat to show a new listing, where no heading does."""
    good_part = min(listed / 3, _CONVINCING_REPEATS)
    if again.network != first.network:
        # One address under two names is most likely a hidden network, so it takes more repeats.
        return max(3, good_part)
    return 2 if is_hinted or again.network is not None else max(2, good_part)


def _listing_from(
    records: Sequence[Sighting], keys: list[Hashable], row: int, stop_at_hint: bool
) -> set[Hashable]:
    """The keys of the listing that would begin at ``row``."""
    listed = {keys[row]}
    for later in range(row + 1, min(row + _LOOK_AHEAD, len(keys))):
        is_repeat = keys[later] in listed and keys[later] != keys[later - 1]
        if is_repeat or (stop_at_hint and records[later].start is not Start.NO):
            break
        listed.add(keys[later])
    return listed

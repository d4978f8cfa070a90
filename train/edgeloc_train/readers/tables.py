"""Reads a table. The names and the content of its columns tell where the readings are."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.errors import EdgelocError, SurveyError
from edgeloc.formats.columns import LONGITUDES, RECEIVER, ROOM_NAMES
from edgeloc.formats.entries import ADDRESS_KEYS, ID_KEYS, LEVEL_KEYS, key_of
from edgeloc.formats.records import ScanLabels
from edgeloc.formats.sightings import valid_address
from edgeloc.packets.packet import Packet
from edgeloc.scan import NO_ADDRESS, normalise_id
from edgeloc.words import listed, quoted
from edgeloc_train.advice import Advice, Option
from edgeloc_train.readers import columns
from edgeloc_train.readers.cells import Cells, Memo, picker
from edgeloc_train.readers.collector import Collector
from edgeloc_train.readers.columns import SCAN_NAMES, stem
from edgeloc_train.readers.long import rows_by_scan
from edgeloc_train.readers.options import IGNORE, OTHER_UNITS
from edgeloc_train.readers.rows import FORMS, Table

_STRONGEST_USUAL_DBM = -20
_ENOUGH_SPELLINGS = 20
_SEVERAL = 1.5
_EMPTY_SLOTS = {"", "0", "0.0", "-", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", NO_ADDRESS}
_NAME_THE_IDS = Advice("; name a column of access points with ", Option("columns", "bssid"))
_NAME_THE_LEVELS = Advice("; name the one column of levels with ", Option("columns", "rssi"))

Pairs = list[tuple[int, int]]  # Columns of ids, each with the column of their levels.


def read_table(table: Table, scans: Collector) -> None:
    cells = Cells(table)
    roles, (named, pairs) = cells.roles, find_readings(cells)
    _explain(cells, named, pairs)
    scans.named |= {role for role, name in scans.options.columns.items() if key_of(name) in table.keys}
    scans.geographic = "x" in roles and table.keys[roles["x"]] in LONGITUDES
    scans.is_wide = bool(named)
    if "room" in roles and "room" not in scans.named and not table.keys[roles["room"]].startswith("room"):
        scans.vague_room = table.header[roles["room"]]
    if "receiver" in roles and pairs:
        _add_packets(cells, *pairs[0], scans)
    else:
        _add_scans(cells, named, pairs, scans)


def _add_packets(cells: Cells, receiver_at: int, level_at: int, scans: Collector) -> None:
    """A table without a column for the device is of one tag."""
    if not cells.when:
        raise cells.table.source.error("packets need a time", "; name it with ", Option("columns", "time"))
    for line, row in cells.table.rows():
        at = cells.details(row, line)
        try:
            if (level := cells.levels[row[level_at]]) == level:
                packet = Packet(at.time, normalise_id(row[receiver_at]), at.device or "tag", level)
                scans.packets.add(packet, ScanLabels(*at[:5]), at.walk, at.visit)
        except EdgelocError as error:
            raise cells.table.source.error(error, line=line) from error


def _add_scans(cells: Cells, named: list[int], pairs: Pairs, scans: Collector) -> None:
    table, pick = cells.table, picker(named)
    if is_long := len(pairs) == 1 and not named:
        rows = rows_by_scan(cells, pairs[0][0], scans)
    else:
        scans.check_count(table.lines())
        rows = ((scans.add_scan(cells.details(row, line)), line, row) for line, row in table.rows())
    column_of = Memo(lambda name: scans.column_of[columns.id_of(name)])
    try:
        ids = np.array([column_of[table.header[column]] for column in named], np.intc)
        scans.vague_ids = {name for name in scans.column_of if name == stem(name)}
    except EdgelocError as error:
        raise table.source.error(error, line=table.header_line) from error
    for scan, line, row in rows:
        try:
            if named and any(texts := pick(row)):
                heard = np.flatnonzero(~np.isnan(levels := _levels(texts, cells)))
                scans.rows.fromlist([scan] * len(heard))
                scans.columns.frombytes(ids[heard].tobytes())
                scans.levels.frombytes(levels[heard].astype(np.float32).tobytes())
            for id_at, level_at in pairs:
                is_used = is_long or row[id_at] not in _EMPTY_SLOTS  # An empty slot's level may be anything.
                if is_used and (level := cells.levels[row[level_at]]) == level:
                    scans.columns.append(column_of[row[id_at]])
                    scans.rows.append(scan)
                    scans.levels.append(level)
        except EdgelocError as error:
            raise _bad_level(cells, named, pairs, row, line) or cells.error(error, line, id_at) from error


def _levels(texts: Sequence[str], cells: Cells) -> Floats:
    # CSI values seldom repeat, so numpy reads them faster than the cache of spellings does.
    options = cells.options
    if options.signal == "csi" and cells.table.separator == "," and not (options.decimal or options.markers):
        with suppress(ValueError):
            if np.abs(values := np.array(texts, float)).max() < 1e30:
                return values
    return np.fromiter(map(cells.levels.__getitem__, texts), np.float32, len(texts))


def _bad_level(cells: Cells, named: list[int], pairs: Pairs, row: list[str], line: int) -> SurveyError | None:
    for column in (*named, *(level_at for id_at, level_at in pairs if row[id_at])):
        try:
            cells.levels[row[column]]
        except EdgelocError as error:
            hint = Advice("; if it is no access point, leave it out with ", IGNORE) if column in named else ""
            return cells.error(Advice(error, hint), line, column)
    return None


def find_readings(cells: Cells) -> tuple[list[int], Pairs]:
    """The columns that are each one access point, and the pairs. Values decide, and then names."""
    roles, header, keys = cells.roles, cells.table.header, cells.table.keys
    given = [roles[role] for role in ("receiver", "bssid") if role in roles][:1]
    addresses = given or _holding_addresses(cells)
    sure = {n for n in cells.spare if columns.surely_holds_levels(header[n]) and n not in addresses}
    possible = {n for n in cells.spare if not columns.never_holds_levels(header[n])}
    called_ids, plain = _named(cells, (*ADDRESS_KEYS, *ID_KEYS, "receiver")), _named(cells, LEVEL_KEYS)
    ids = given or [*called_ids, *addresses, *(n for n in cells.spare if RECEIVER.fullmatch(keys[n]))]
    # Beside ids, a column that is plainly called a level rules out the others. `level` may be the floor.
    found = _holding_levels(cells, {*plain}, cells.table.sample)
    levels = [n for n in plain if n in found] or [n for n in plain if keys[n] != "level"]
    is_wide = bool(sure) or any([*map(stem, keys)].count(keys[n]) > 1 for n in levels)
    is_long = given or called_ids or any(_varies(cells, n) for n in ids)
    if "rssi" in roles or (levels and is_long and (given or not is_wide or _named(cells, SCAN_NAMES))):
        found, sure = {roles["rssi"] if "rssi" in roles else levels[0]}, set()
    else:
        found = _holding_levels(cells, {*possible, *plain} - sure, (row for _, row in cells.table.rows()))
        found -= columns.statistics_among({n: header[n] for n in sure | found})
    free = [n for n in sorted(sure | found) if not valid_address(header[n])]
    if len(free) == len(sure | found) == 1 and (addresses or (ids and not sure)):
        return [], [(given[0] if given else _id_column(cells, ids, addresses), free[0])]
    # Slots need not hold addresses, but columns that are named like them and hold levels are no slots.
    names = {*ADDRESS_KEYS, "ssid"} - {stem(keys[n]) for n in found}
    ids = addresses or [n for n in cells.spare if stem(keys[n]) in names and cells.options.signal == "rssi"]
    pairs = _slots(cells, ids, free)
    if ids and (loose := (found & possible & {*free}) - {*chain(*pairs)}):
        if changing := next((header[n] for n in ids if _varies(cells, n)), None):
            doubtful = listed([header[n] for n in sorted(loose.union(*(pair[1:] for pair in pairs)))])
            cause = f"{doubtful} may be access points, or the levels of the ids in {quoted(changing)}"
            tag = "; if those ids are tags, add ", Option("columns", "device", changing)
            raise cells.table.source.error(cause, *tag, _NAME_THE_LEVELS, "; or leave one out with ", IGNORE)
        pairs = pairs if len(pairs) > 1 else []  # An address that stays the same is the tag's or the phone's.
    return sorted((sure | (found & possible)) - {*chain(*pairs)}), pairs


def _id_column(cells: Cells, ids: list[int], addresses: list[int]) -> int:
    """Access points and receivers take several values at one place, and a phone or a tag mostly one."""
    keys, header = cells.table.keys, cells.table.header
    place = picker([cells.roles[role] for role in ("floor", "room", "x", "y") if role in cells.roles])

    def count(*at: int) -> int:
        return len({(*place(row), *(row[n] for n in at)) for row in cells.table.sample})

    receivers = [n for n in ids if (name := RECEIVER.fullmatch(keys[n])) and (name[2] or n not in addresses)]
    others = [n for n in ids if n not in receivers]
    several = {n for n in ids if _varies(cells, n) or count(n) > _SEVERAL * count()}
    best = max(others or ids, key=lambda n: (keys[n] == "bssid", n in several))
    if not receivers or (others and _named(cells, ("bssid", *SCAN_NAMES))):
        return best
    receiver = max(receivers, key=count)
    is_one_tag = count(best) == count() and (best not in several or receiver in several)
    if not others or is_one_tag or count(receiver) > count(best):
        cells.roles |= {"receiver": receiver} if cells.when else {}
        return receiver
    if count(best, receiver) > count(best) and keys[receiver].startswith(("receiver", "gateway")):
        tags = "; if they are tags, add ", Option("columns", "receiver", header[receiver])
        fixed = "; if they are fixed, add ", Option("columns", "bssid", header[best])
        raise cells.table.source.error(f"several receivers hear each {quoted(header[best])}", *tags, *fixed)
    return best


def _slots(cells: Cells, ids: list[int], levels: list[int]) -> Pairs:
    """A column of ids goes with the next one that is named like a level and has its number, or by order."""
    header, pairs = cells.table.header, []
    waiting = [n for n in levels if re.search("|".join(LEVEL_KEYS), cells.table.keys[n])]
    for column in ids:
        number = re.findall(r"\d+", header[column])
        if fits := [n for n in waiting if re.findall(r"\d+", header[n]) == number]:
            waiting.remove(fits[0])
            pairs.append((column, fits[0]))
    return pairs or (list(zip(ids, levels, strict=True)) if len(ids) == len(levels) else [])


def _named(cells: Cells, names: Sequence[str]) -> list[int]:
    return [n for name in names for n in cells.spare if cells.table.keys[n] == name]


def _varies(cells: Cells, column: int) -> bool:
    return 2 * len(list(groupby(row[column] for row in cells.table.sample))) > len(cells.table.sample)


def _holding_addresses(cells: Cells) -> list[int]:
    stems = {n: stem(cells.table.keys[n]) for n in cells.spare if cells.options.signal == "rssi"}
    texts = {n: {row[n] for row in cells.table.sample if row[n].strip("-.,0123456789 ")} for n in stems}
    found = [n for n in stems if 2 * sum(map(bool, map(valid_address, texts[n]))) > len(texts[n])]
    # The last slots of a row may be empty in all the first rows, but they are named like the others.
    return [n for n in stems if n in found or stems[n] in {stems[column] for column in found} - {""}]


def _holding_levels(cells: Cells, doubtful: set[int], rows: Iterable[list[str]]) -> set[int]:
    """The columns in which at least as many different cells are levels as cannot be.

    So one bad cell is reported and hides no access point, and one negative distance makes none.
    """
    spellings, rows = {column: set[str]() for column in doubtful}, iter(rows)
    while doubtful and (batch := list(zip(*islice(rows, 100), strict=True))):
        for column in doubtful:
            spellings[column].update(batch[column])
        doubtful = {column for column in doubtful if len(spellings[column]) < _ENOUGH_SPELLINGS}
    votes = {column: [_vote(cells, text) for text in texts] for column, texts in spellings.items()}
    return {column for column, cast in votes.items() if 1 in cast and sum(cast) >= 0}


def _vote(cells: Cells, text: str) -> int:
    with suppress(EdgelocError):
        return int(cells.levels[text] <= (_STRONGEST_USUAL_DBM if cells.options.signal == "rssi" else np.inf))
    return -1 if cells.options.signal == "rssi" else 0


def _explain(cells: Cells, named: list[int], pairs: Pairs) -> None:
    """Settle the columns that hold no readings, and say which were ignored or taken for their values."""
    source, header, used = cells.table.source, cells.table.header, {*named, *chain(*pairs)}
    # These names may mean a level or an id too, so they count only for the columns that are left.
    late = {"floor": ("level",), **columns.GROUPS}
    late["scan"] = SCAN_NAMES if len(pairs) == 1 and not named else ()
    late["device"] = columns.TAG_NAMES if "receiver" in cells.roles else ()
    for role, names in late.items():
        if found := [n for n in _named(cells, names) if n not in used]:
            cells.roles.setdefault(role, found[0])
    cells.spare = [n for n in cells.spare if n not in used and n not in cells.roles.values()]
    ignored = listed([header[n] for n in cells.spare])
    if not used:
        lists = [header[n] for n in cells.spare for row in cells.table.sample[:1] if row[n][:1] in ("[", "{")]
        cause = "no column holds the levels of an access point" + (f" (not {ignored})" if ignored else "")
        cause += f", and {listed(lists)} holds lists, which are read only in JSON" if lists else ""
        receivers = "; name one of receivers with ", Option("columns", "receiver")
        raise source.error(f"{cause}; {FORMS}", _NAME_THE_IDS, *receivers, _NAME_THE_LEVELS, OTHER_UNITS)
    is_chosen = "room" in cells.options.columns or cells.options.room_from_name
    for n in _named(cells, (*ROOM_NAMES, "zone", "area", "place")):
        if not is_chosen and len(set(cells.table.cells([n]))) > 1:
            source.note(Option("columns", "room", header[n]), " would take the rooms from that column.")
    if ignored:
        hint = Advice(Option("columns", "ROLE"), " gives one a role, such as room or x.")
        source.note(f"Ignored columns: {ignored}. ", hint)
    if taken := [h for n in named if not (valid_address(h := header[n]) or columns.surely_holds_levels(h))]:
        taken.sort(key=lambda name: name != stem(name))  # A stray column must not hide among numbered ones.
        source.note(f"Took columns for levels by their values: {listed(taken)}. ", IGNORE, " leaves one out.")

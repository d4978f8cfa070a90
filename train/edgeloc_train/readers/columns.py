"""What a table's column names mean."""

import re

from edgeloc.formats.columns import PLACE_COLUMNS
from edgeloc.formats.entries import ADDRESS_KEYS, ID_KEYS, LEVEL_KEYS, key_of
from edgeloc.scan import MAX_ID_LENGTH, normalise_id
from edgeloc.words import quoted
from edgeloc_train.advice import Option
from edgeloc_train.readers.options import IGNORE, ReadOptions
from edgeloc_train.readers.source import Source

SCAN_NAMES = ("scan", "scanid", "scanno", "scannumber", "sample", "sampleid", "fingerprint", "fingerprintid")
TAG_NAMES = ("tag", "tagid", "tagmac", "beacon", "beaconid", *ADDRESS_KEYS)

# The column names that can stand for each role, with the least ambiguous first.
_DETAILS = {
    **PLACE_COLUMNS,
    "time": ("timestamp", "datetime", "time", "firstseen"),
    "date": ("date",),
    "device": ("device", "deviceid", "devicename", "phoneid", "phone"),
}
GROUPS = {"walk": ("walk", "walkid", "walkno"), "visit": ("visit", "visitid", "visitno")}
"""Columns that say which scans were taken together. A table may use these names for something else."""
ROLES = (*_DETAILS, *GROUPS, "bssid", "rssi", "scan", "readings", "receiver")

_KNOWN = set[str]().union(*_DETAILS.values(), ADDRESS_KEYS, ID_KEYS, LEVEL_KEYS, SCAN_NAMES)
_NEVER_LEVELS = re.compile(
    r"|id|index|unnamed\d*|row|no|seq|sequence|count|notes?|comments?|point(id)?|ssid|channel|frequency"
    r"|spaceid|relativeposition|user(id)?|z|height|altitude|elevation|heading|orientation|direction|azimuth"
    r"|yaw|pitch|roll|(acc|gyro?|mag|pos(ition)?|coord|loc(ation)?)[xyz]|[xyz]position|temp(erature)?"
    r"|noise(floor|level|dbm)?\d*|txpower|battery|(rssi?)?(total|sum|average|avg|mean|median|min|max)(rssi?)?"
)
# The first group holds the statistics that can stand for the level itself.
_STATISTIC = re.compile(
    r"(mean|average|avg|median)|(?:min|max)(?:imum)?|mode|(?:quartile|quantile|percentile)[ _]?\d*"
    r"|(?<![a-z])(?:q[123]|[pq](?:10|25|50|75|90))(?!\d)|\d\d%"
)
_SURELY_LEVELS = re.compile(r"(..:){5}..|(w?ap|beacon|rssi?)[ ._-]?\d+")


def id_of(name: str) -> str:
    """The access point that a column's name stands for."""
    return normalise_id(re.sub(r"(?i)[(\[]dbm?[)\]]$", "", name))


def surely_holds_levels(name: str) -> bool:
    is_id = name.isascii() and key_of(name) and len(name) <= MAX_ID_LENGTH
    return bool(is_id and _SURELY_LEVELS.fullmatch(id_of(name)))


def never_holds_levels(name: str) -> bool:
    return key_of(name) in _KNOWN or bool(_NEVER_LEVELS.fullmatch(key_of(name)))


def statistics_among(names: dict[int, str]) -> set[int]:
    """The columns, such as ``ap1_min``, that only describe what ``ap1`` or else ``ap1_mean`` holds."""
    ranked = []
    for column, name in names.items():
        word = _STATISTIC.search(name.lower())
        subject = re.sub(r"rssi?|[\W_]", "", _STATISTIC.sub("", name.lower()))
        ranked.append((0 if not word else 1 if word[1] else 2, column, subject))
    best = {subject: column for rank, column, subject in sorted(ranked, reverse=True) if rank < 2}
    return {column for rank, column, subject in ranked if rank and best.get(subject, column) != column}


def stem(name: str) -> str:
    return re.sub(r"\d+", "", name)


def header_score(cells: list[str], options: ReadOptions) -> int:
    """How much a row looks like a header. A known name counts for more than any number of access points."""
    known = {*map(key_of, cells)} & {*_KNOWN, *map(key_of, options.columns.values())}
    return 2 * len(known) + (options.room_from_name or any(map(surely_holds_levels, cells)))


def assign_roles(header: list[str], source: Source) -> tuple[dict[str, int], list[int]]:
    """The column of each role, and the spare columns, which have no role and are not to be ignored."""
    options, typed = source.options, [name.casefold() for name in header]
    ignored = {name.strip().casefold() for name in options.ignore}
    given = {role: name.strip().casefold() for role, name in options.columns.items()}
    roles = {role: typed.index(name) for role, name in given.items() if name in typed}
    ignored |= {typed[column] for column in roles.values()}
    keys = {column: key_of(name) for column, name in enumerate(header) if typed[column] not in ignored}
    for role, names in _DETAILS.items():
        found = next(filter(None, ([n for n in keys if keys[n] == name] for name in names)), None)
        if found and role not in roles and not (role == "room" and options.room_from_name):
            if len(found) > 1:
                raise source.error(f"{len(found)} columns are named {quoted(header[found[0]])}; keep one")
            roles[role] = found[0]
            del keys[found[0]]
    if ("x" in roles) != ("y" in roles):
        lone, lacks = "xy" if "x" in roles else "yx"
        cause = f"there is a column {quoted(header[roles[lone]])} but none for {lacks}"
        raise source.error(cause, "; add ", Option("columns", lacks), "; or drop the one with ", IGNORE)
    return roles, list(keys)

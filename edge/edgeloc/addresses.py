"""Finds the MAC address inside a longer id, such as ``wifi-<address>`` or ``<address> (SSID)``."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

ADDRESS_LENGTH = 17

# These are compiled on first use, since most runs of `edgeloc predict` need neither.
_PAIRS = r"(?<![0-9a-z])[0-9a-f]{2}([:._-])[0-9a-f]{2}(?:\1[0-9a-f]{2}){4,}+(?![0-9a-z])"
_BLUETOOTH = r"(?:bluetooth|ble|bt|i?beacons?|eddystone)(?![a-z])"


@lru_cache(maxsize=16384)
def address_in(name: str) -> str | None:
    """The one address in a lower-case id. Only exactly six pairs count, so no part of a UUID does."""
    found = [run for run in re.finditer(_PAIRS, name) if len(run[0]) == ADDRESS_LENGTH]
    return found[0][0].replace(found[0][1], ":") if len(found) == 1 else None


def shared_addresses(names: Iterable[str]) -> set[str]:
    """The addresses that stand in several of these ids. Such ids stay as written, or they would merge."""
    return {address for address, count in Counter(map(address_in, names)).items() if address and count > 1}


def shortened(name: str, shared: Collection[str]) -> str:
    address = address_in(name)
    return name if address is None or address in shared else address


def names_bluetooth(name: str) -> bool:
    """Whether a lower-case id or key starts with a word for Bluetooth, as FIND3's ``bluetooth-`` does."""
    return bool(re.match(_BLUETOOTH, name))

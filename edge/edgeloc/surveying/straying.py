"""Whether a stay's latest scans sound like another place than its first ones."""

from collections.abc import Sequence

import numpy as np

from edgeloc.scan import Scan

LEAST_TRUSTED = 3
"""This many scans show how much a place's levels vary."""

_LATEST = 4
_FAINTEST_DBM = -90.0
"""Fainter access points come and go, so they count as unheard."""
_LEAST_SPREAD_DB = 2.0
_MOST_SPREADS = 1.5
"""The mean levels at one place seldom differ by more than this many times their spread."""


def has_strayed(trusted: Sequence[Scan], later: Sequence[Scan]) -> bool:
    """It needs no model, since a first survey has none."""
    if len(trusted) < LEAST_TRUSTED or not later:
        return False
    return spreads_apart(trusted, later[-_LATEST:]) > _MOST_SPREADS


def spreads_apart(some: Sequence[Scan], others: Sequence[Scan]) -> float:
    """The distance between two groups' mean levels, over the spread of the levels within the groups."""
    scans = [*some, *others]
    ids = list({name for scan in scans for name in scan.readings})
    levels = np.array([[scan.readings.get(name, _FAINTEST_DBM) for name in ids] for scan in scans])
    first, last = np.split(np.maximum(levels, _FAINTEST_DBM), [len(some)])
    squares = sum(np.square(part - part.mean(axis=0)).sum() for part in (first, last))
    spread = max(np.sqrt(squares / (len(scans) - 2)), _LEAST_SPREAD_DB)
    return float(np.linalg.norm(first.mean(axis=0) - last.mean(axis=0)) / spread)

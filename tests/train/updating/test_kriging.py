"""Kriging one access point along a corridor."""

from dataclasses import replace

import numpy as np
import pytest

from edgeloc import Scan
from edgeloc.site import Zone
from edgeloc_train.survey import Survey
from edgeloc_train.updating.kriging import Whereabouts, krige


def corridor(xs, rooms=None):
    zones = [Zone(room=room) for room in rooms or [None] * len(xs)]
    return Survey.from_scans([Scan({"a": -60})] * len(xs), zones, [(x, 0) for x in xs])


def kriged(survey, levels, doubt=0.0):
    """The first scans have the levels, and the others want them."""
    scans, count = Whereabouts.of(survey), len(levels)
    donors, wanted = scans.take(slice(count)), scans.take(slice(count, None))
    return krige(donors, np.array(levels, float), doubt * np.ones(count), wanted, np.random.default_rng(0))


@pytest.mark.parametrize("unit", [1, 1000])
def test_few_donors_give_the_slope_between_them_and_silence_beyond(unit):
    survey = corridor(unit * np.array([0, 10, 20, 30, 40, 50, 60, 5, 15, 58]))
    levels = kriged(survey, [-40, -55, -70, -85, np.nan, np.nan, np.nan])
    assert levels[:2] == pytest.approx([-47.5, -62.5], abs=5) and np.isnan(levels[2])


def test_rooms_without_coordinates_keep_their_own_levels():
    survey = corridor([np.nan] * 22, ["hall"] * 10 + ["attic"] * 10 + ["hall", "attic"])
    assert kriged(survey, [-40] * 10 + [-80] * 10) == pytest.approx([-40, -80], abs=2)


def test_a_doubted_donor_counts_less():
    survey = replace(corridor([0, 0, 0]), position=np.full((3, 2), 0.1))
    assert kriged(survey, [-40, -80], doubt=np.array([0, 4])) == pytest.approx([-41], abs=1)

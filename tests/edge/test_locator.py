import dataclasses
import math
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgeloc
from edgeloc import Scan, ScanError
from edgeloc.site import Frame
from edgeloc_train.simulation import SimulatedSite

PLACE = ("building", "floor", "room", "x", "y", "radius", "confidence")


@pytest.fixture
def readings(site):
    return site.scans(1, 15, 5, 1, np.random.default_rng(0))[0].readings


def test_a_map_of_levels_gives_a_frozen_fix(locator, readings):
    fix = locator.locate(readings)
    assert (fix.status, fix.building, fix.floor, fix.room) == ("ok", None, 1, "1A2")
    assert math.dist((fix.x, fix.y), (15, 5)) < 5
    assert fix.heard == fix.known == len(readings)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fix.x = 0


def test_spelling_markers_and_number_types_change_nothing(locator, readings):
    other = {name.upper().replace(":", "-"): np.int16(level) for name, level in readings.items()}
    assert locator.locate(other | {"a": 100, "b": 127, "c": -200}) == locator.locate(readings)
    assert locator.locate(Scan(other)) == locator.locate(readings)


def test_time_and_device_pass_through(locator, readings):
    fix = locator.locate({"readings": readings, "time": "1970-01-02T00:00:00Z", "device": "cart-3"})
    assert (fix.time, fix.device) == (86400, "cart-3")


@pytest.mark.parametrize("level", [math.nan, math.inf, "-57", None, True, 56])
def test_a_bad_level_is_an_error(locator, site, level):
    with pytest.raises(ScanError, match=site.access_points[0]):
        locator.locate({site.access_points[0]: level})


def test_scans_from_elsewhere_are_unknown(locator, site):
    elsewhere = next(SimulatedSite(seed=9).sample(1).scans()).readings
    faint = {site.access_points[0]: -91}
    for scan, known in (({}, 0), (elsewhere, 0), (elsewhere | faint, 1), (faint, 1)):
        fix, guess = locator.locate(scan), locator.locate(scan, guess=True)
        assert (fix.status, guess.status, fix.known) == ("unknown", "unknown", known)
        assert fix.reason
        assert [getattr(fix, name) for name in PLACE] == [None] * len(PLACE)
        assert 0 < guess.x < site.width
        assert guess.floor in (0, 1)


def test_new_access_points_do_not_move_a_fix(locator, readings):
    fix = locator.locate(readings | {f"new-{name}": level for name, level in readings.items()})
    assert dataclasses.replace(fix, heard=len(readings)) == locator.locate(readings)


def test_threads_share_a_locator(model_path, locator, site):
    scans = list(site.sample(300).scans())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(edgeloc.Locator.load(model_path).locate, scans)) == list(
            map(locator.locate, scans)
        )


def test_degrees_become_metres():
    # At 45 degrees on WGS 84, a degree of longitude is 78,847 m and one of latitude 111,132 m.
    frame = Frame((10.0, 45.0), degrees=True)
    assert frame.to_local(np.array([10.001, 45.001])) == pytest.approx([78.847, 111.132], abs=0.002)
    assert frame.from_local(78.847, 111.132) == pytest.approx((10.001, 45.001), abs=1e-7)


def test_every_public_name_exists():
    assert [getattr(edgeloc, name).__name__ for name in edgeloc.__all__] == edgeloc.__all__


IDS = [
    "ap1",
    "AP1",
    " ap1",
    "time",
    "Room",
    "00:00:00:00:00:00",
    "aa:bb:cc:dd:ee:ff",
    "wifi-aa:bb:cc:dd:ee:ff",
    "",
    7,
]


@settings(max_examples=300)
@given(
    st.dictionaries(
        st.sampled_from(IDS), st.sampled_from([-50, -60.5, 0, 100, -151, np.nan, True, "-50"]), max_size=3
    )
)
def test_a_plain_scan_is_spared_no_check(locator, levels):
    def checked(scan):
        try:
            return locator.check(scan)
        except ScanError as error:
            return str(error)

    # Only a dict takes the short way.
    assert checked(levels) == checked(OrderedDict(levels))
    assert checked(Scan(levels)) == checked(Scan(OrderedDict(levels)))

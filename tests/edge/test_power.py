"""A tag that is weaker or stronger than the surveyor's, in a simulated home."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from edgeloc import Locator, Scan, Tracker
from edgeloc.packets.joining import join
from edgeloc.packets.packet import Packet
from edgeloc_train.training import train
from tests.simulation.bungalow import SimulatedBungalow

HOME = SimulatedBungalow.of_six_rooms()


@pytest.fixture(scope="module")
def model():
    return train(HOME.survey())


@pytest.fixture(scope="module")
def locator(model):
    return Locator(model)


def scans_and_rooms(packets, path):
    scans = list(join(packets))
    return scans, [HOME.room(*path[int(scan.time)]) for scan in scans]


def walk(power, moves=8):
    return scans_and_rooms(*replace(HOME, power=power).wander(moves))


def right_and_sure(locator, scans, rooms):
    fixes = list(map(Tracker(locator).update, scans))
    right = np.mean([fix.room == room for fix, room in zip(fixes, rooms, strict=True)])
    return right, np.mean([fix.status == "ok" and fix.confidence >= 0.9 for fix in fixes])


def test_batches_give_the_fixes_of_single_scans_while_powers_are_learned(locator):
    walks = [[replace(scan, device=str(power)) for scan in walk(power, 2)[0]] for power in (-12, 0, 12)]
    scans, tracker = sorted(chain(*walks), key=lambda scan: scan.time), Tracker(locator)
    batched = [tracker.follow(located).fix.to_json() for located in tracker.prepare_each(scans)]
    assert batched == [pytest.approx(fix.to_json(), abs=1e-5) for fix in map(Tracker(locator).update, scans)]
    assert tracker.corrected(walks[0][0]) != walks[0][0]


def test_the_held_levels_of_a_slow_tag_are_matched_once_and_answered_alike(locator, monkeypatch):
    packets, _ = HOME.wander(2)
    scans = list(join(packet for packet in packets if int(packet.time) % 5 == 0))
    afresh = Tracker(locator)
    expected = [afresh.add(locator.analyse(scan)) for scan in scans]
    matched, estimate = [], locator.method.estimate
    monkeypatch.setattr(locator.method, "estimate", lambda heard: matched.append(heard) or estimate(heard))
    assert list(map(Tracker(locator).update, scans)) == expected
    assert len(matched) < len(scans) / 2


def learned(locator, scans):
    tracker = Tracker(locator)
    for scan in scans:
        tracker.update(scan)
    return tracker


def offset(tracker):
    return tracker._devices["tag"].power.offset


@pytest.mark.parametrize("power", [-12, 12])
def test_another_tag_is_found_as_well_as_the_surveyors(locator, power):
    usual, _ = right_and_sure(locator, *walk(0))
    right, sure = right_and_sure(locator, *walk(power))
    assert right >= usual - 0.03 and sure >= 0.6


@pytest.mark.parametrize("spot", [(2, 2), (6, 6), (10.5, 5)])
@pytest.mark.parametrize("power", [-12, 0])
def test_a_parked_tags_power_is_learned_and_the_surveyors_stays_as_it_is(locator, spot, power):
    scans, _ = scans_and_rooms(*replace(HOME, power=power).park(*spot, seconds=200))
    assert offset(learned(locator, scans)) == (pytest.approx(power, abs=4) if power else 0)


def test_batches_live_scans_and_update_agree(locator):
    scans, _ = walk(-12, moves=1)
    batch, live = Tracker(locator), Tracker(locator)
    fixes = list(map(Tracker(locator).update, scans))
    assert [live.follow(scan, is_repeat=False).fix for scan in scans] == fixes
    batched = list(map(batch.add, locator.analyse_each(scans)))
    assert [fix.x for fix in batched] == pytest.approx([fix.x for fix in fixes], abs=0.01)
    assert offset(batch) == offset(live) < 0


@pytest.mark.parametrize("power", [0, -12])
@pytest.mark.parametrize("faint", [{"a": -95.0}, {"a": -93.0, "d": -98.0}])
def test_a_tag_that_has_left_is_not_corrected_back_into_the_house(locator, power, faint):
    scans, _ = walk(power, moves=2)
    tracker = learned(locator, scans)
    before = offset(tracker)
    gone = [Scan(faint, scans[-1].time + second, "tag", window=2.0) for second in range(1, 200)]
    assert [tracker.update(scan).status for scan in gone][2:] == ["unknown"] * 197
    assert offset(tracker) == before


def test_a_weak_tag_that_one_receiver_still_hears_is_away_within_a_minute(locator):
    packets, _ = replace(HOME, power=-12).wander(moves=2)
    left, levels = packets[-1].time, np.random.default_rng(0).integers(-99, -92, 600).tolist()
    packets += [Packet(left + 1 + second, "a", "tag", dbm) for second, dbm in enumerate(levels)]
    fixes = list(map(Tracker(locator).update, join(packets, locator.manifest.access_points)))
    assert {fix.status for fix in fixes if fix.time > left + 60} == {"unknown"}


def test_a_tag_that_fitted_the_site_learns_nothing_where_it_is_unknown(locator):
    scans, _ = scans_and_rooms(*HOME.park(6, 6, seconds=400))
    behind_a_wall = [replace(s, readings={k: dbm - 20 for k, dbm in s.readings.items()}) for s in scans[60:]]
    tracker = learned(locator, scans[:60] + [s for s in behind_a_wall if locator.locate(s).status != "ok"])
    assert tracker._devices["tag"].time > 350 and offset(tracker) == 0


def test_the_power_outlasts_a_silence_and_follows_a_new_tag(locator):
    weak, usual = walk(-12, moves=2)[0], walk(0, moves=12)[0]
    tracker = learned(locator, weak)
    tracker.forget("tag")
    assert offset(tracker) <= -10
    for scan in usual:
        tracker.update(scan)
    assert offset(tracker) == 0


def test_a_stored_model_learns_it_too():
    locator = Locator.load(Path(__file__).parents[1] / "data" / "format-2" / "receivers.edgeloc")
    packets, _ = SimulatedBungalow(power=-12).wander(moves=4)
    assert offset(learned(locator, join(packets))) == pytest.approx(-12, abs=4)


def test_a_model_with_a_damaged_baseline_still_tracks(model):
    locator = Locator(replace(model, manifest=replace(model.manifest, baseline={"size": "?"})))
    assert right_and_sure(locator, *walk(0, moves=1))[0] > 0.8

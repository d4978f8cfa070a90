"""Models from anchors, on simulated sites."""

from dataclasses import replace

import numpy as np
import pytest

from edgeloc import Tracker
from edgeloc.anchors import Anchor
from edgeloc.errors import SurveyError
from edgeloc.health import check_health
from edgeloc.packets.joining import join
from edgeloc.site import Frame, Space
from edgeloc_train import train
from edgeloc_train.anchors.spots import lay_out_spots
from edgeloc_train.api.anchors import checked_anchors
from edgeloc_train.survey import ScanTable
from tests.simulation.anchored import AnchoredHome, AnchoredOffices
from tests.simulation.receivers import with_fault

HOME = AnchoredHome(4)
PATH = HOME.tour(400, seed=1, stay=(10, 30))
SCANS, ROOMS = HOME.scans(PATH, seed=1), np.array(HOME.rooms(PATH))


@pytest.fixture(scope="module")
def by_rooms():
    return train(anchors=HOME.anchors())


@pytest.fixture(scope="module")
def by_positions():
    return train(anchors=HOME.anchors(positions=True))


def tracked(model, scans=SCANS):
    return list(map(Tracker(model.locator).update, scans))


def wrong(fixes, rooms=ROOMS):
    return np.mean([fix.room for fix in fixes] != rooms)


def points(fixes):
    return np.array([(fix.x, fix.y) for fix in fixes], float)


@pytest.mark.parametrize("power", [-10, 0, 10])
def test_rooms_alone_give_a_steady_room_for_a_tag_of_any_power(by_rooms, power):
    fixes = tracked(by_rooms, HOME.scans(PATH, power, seed=1))
    rooms = np.array([fix.room for fix in fixes if fix.room])
    assert wrong(fixes) < 0.3 and (rooms[1:] != rooms[:-1]).sum() <= 1.5 * (ROOMS[1:] != ROOMS[:-1]).sum()
    assert all(fix.x is None and 0 < fix.confidence < 1 for fix in fixes if fix.room)


def test_learning_finds_the_rooms_better(by_rooms):
    model = train(anchors=HOME.anchors(), recent=HOME.scans(HOME.tour(1200)))
    assert model.card["anchors"]["learning"]["kept"] and model.card["anchors"]["estimated"]
    # The usual path has only about 40 wrong fixes, and one more or fewer would move the ratio by 0.02.
    path = HOME.tour(2000, seed=1, stay=(10, 30))
    scans, rooms = HOME.scans(path, seed=1), np.array(HOME.rooms(path))
    assert wrong(tracked(model, scans), rooms) < 0.75 * wrong(tracked(by_rooms, scans), rooms)


def test_positions_stay_within_the_anchors_and_outlines_reach_further(by_positions):
    mounts, plain = HOME.mounts[:, :2], tracked(by_positions)
    errors = np.hypot(*(points(plain) - PATH[:, :2]).T)
    assert np.nanmean(errors) < 2 and np.mean(errors <= np.array([fix.radius for fix in plain], float)) > 0.8
    assert (
        np.nanmin(points(plain) - mounts.min(axis=0)) > -0.5 < np.nanmin(mounts.max(axis=0) - points(plain))
    )
    # The drawn rooms place anchors that have only a room, and name a room that has no anchor.
    drawn = train(anchors=HOME.anchors()[1:], outlines=HOME.outlines())
    assert {fix.room for fix in tracked(drawn)} >= set(ROOMS)
    assert np.nanmean(np.hypot(*(points(tracked(drawn)) - PATH[:, :2]).T)) < 2.5


@pytest.mark.parametrize("form", ["cm", "px", "degrees"])
def test_coordinates_may_have_any_unit(form):
    frame = Frame((13.4, 52.5), degrees=True)
    convert = (lambda x, y: frame.from_local(x, y)) if form == "degrees" else lambda x, y: (100 * x, 100 * y)
    anchors = [
        dict(zip(("id", "x", "y"), (a.id, *convert(a.x, a.y)), strict=True)) for a in HOME.anchors(True)
    ]
    model = train(anchors=anchors, unit=None if form == "degrees" else form)
    found = points(tracked(model, SCANS[:150]))
    metres = frame.to_local(found) if form == "degrees" else found / 100
    assert np.nanmean(np.hypot(*(metres - PATH[:150, :2]).T)) < 2.2
    assert any("do not seem to be metres" in note for note in model.notes) == (form == "px")


def test_access_points_among_the_neighbours_give_a_floor_and_are_no_change_to_health():
    site = AnchoredOffices(1, 16, floors=2)
    model, test = train(anchors=site.anchors()), site.sample(150, neighbours=25)
    fixes = [model.locate(scan) for scan in test.scans()]
    assert np.mean([fix.floor for fix in fixes] == test.floor) > 0.9
    assert np.nanmean(np.hypot(*(points(fixes) - test.position).T)) < 4
    assert any("for Wi-Fi access points" in note for note in model.notes)
    assert check_health(model.manifest, test.scans()).verdict == "ok"


def test_health_finds_a_stuck_receiver_and_blames_no_other(by_rooms):
    packets = HOME.packets(HOME.tour(600))
    assert check_health(by_rooms.manifest, join(packets, HOME.names)).verdict == "ok"
    health = check_health(by_rooms.manifest, join(with_fault(packets, "stuck", HOME.names[2]), HOME.names))
    assert [(one.id, one.trouble) for one in health.receivers] == [(HOME.names[2], "stuck")]


@pytest.mark.parametrize("positions", [False, True])
@pytest.mark.parametrize("is_new", [False, True])
def test_three_scans_correct_one_spot_and_leave_the_rest(by_rooms, by_positions, is_new, positions):
    """At this spot another room's receiver leads by most. It is given its room's name, or a new one."""
    rng, own = np.random.default_rng(0), np.arange(60) % 6
    spots = np.array([HOME.spot(HOME.cells[cell], rng) for cell in own])
    levels = np.nanmean(HOME.levels(spots.repeat(10, axis=0)).reshape(60, 20, 6), axis=1)
    spot = spots[(levels.max(axis=1) - levels[np.arange(60), own]).argmax()]
    scans, (true,) = HOME.scans(np.tile(spot, (40, 1)), seed=5), HOME.rooms(spot[None])
    room = "pantry" if is_new else true
    assert np.mean([max(scan.readings, key=scan.readings.get) == f"node-{true}" for scan in scans]) < 0.2
    model = train(ScanTable.of(scans[:6:2], [Space(room=room)] * 3), anchors=HOME.anchors(positions))
    assert np.mean([fix.room == room for fix in tracked(model, scans[6:])]) > 0.8
    before, after = (
        np.mean(([fix.room for fix in tracked(each)] != ROOMS)[true != ROOMS])
        for each in (by_positions if positions else by_rooms, model)
    )
    assert after < before + (0.05 if positions else 0.1)
    assert (model.card["scans"], model.card["anchors"]["estimated"]) == (3, True)


@pytest.mark.parametrize("room", ["a00", "pantry"])
def test_only_a_survey_of_a_whole_room_moves_the_rooms_of_the_anchors(room):
    anchors, survey = checked_anchors(HOME.anchors(), None), HOME.survey(HOME.cells[:1])
    survey = replace(survey, room=np.full(len(survey), room, object))
    corrected, surveyed = (
        lay_out_spots(anchors, one).metres[:6] for one in (survey.take(np.arange(3)), survey)
    )
    # Without word of the layout, a room has one distance to its own anchor, and one to all others.
    assert len(np.unique(corrected)) == 2 < len(np.unique(surveyed))


@pytest.mark.parametrize(
    ("anchors_placed", "survey_placed"), [(False, False), (True, False), (False, True), (True, True)]
)
def test_rooms_without_a_receiver_are_taught(anchors_placed, survey_placed):
    home = replace(HOME, every_room=False)
    survey = home.survey([cell for cell in home.cells if cell not in home.fitted], 6, survey_placed)
    fixes = tracked(train(survey, anchors=home.anchors(anchors_placed)), home.scans(PATH, seed=1))
    assert wrong(fixes) < 0.3
    placed = {fix.room for fix in fixes if fix.x is not None}
    assert placed == (set(ROOMS) if anchors_placed else set(survey.room) if survey_placed else set())


def test_a_second_building_does_not_take_in_a_first_that_has_no_name():
    garage = Anchor("far", "garage", 0, HOME.anchors()[0].room)
    model = train(anchors=[*(replace(anchor, floor=0) for anchor in HOME.anchors()), garage])
    assert {fix.building for fix in tracked(model, SCANS[:100])} == {None}
    assert model.locate({"far": -60}).building == "garage"


def test_a_survey_of_points_takes_its_rooms_from_the_anchors():
    survey = HOME.survey(spots=5, positions=True)
    model = train(replace(survey, room=np.full(len(survey), None, object)), anchors=HOME.anchors())
    fixes = tracked(model)
    assert wrong(fixes) < 0.3 and np.nanmean(np.hypot(*(points(fixes) - PATH[:, :2]).T)) < 2
    assert not model.card["anchors"]["estimated"] and model.card["expected"]["held_out"] == "places"


def test_a_survey_of_the_whole_site_needs_no_anchors():
    survey = HOME.survey(spots=5)
    assert train(survey, anchors=HOME.anchors()).manifest.model_id == train(survey).manifest.model_id


def test_a_survey_that_does_not_fit_the_anchors_is_refused():
    survey = HOME.survey(HOME.cells[:1], spots=2, positions=True)
    with pytest.raises(SurveyError, match="hears none of the anchors"):
        train(survey, anchors=[replace(anchor, id=f"new-{anchor.id}") for anchor in HOME.anchors()])
    with pytest.raises(SurveyError, match="the same unit and origin"):
        train(replace(survey, position=survey.position + 5000), anchors=HOME.anchors(positions=True))

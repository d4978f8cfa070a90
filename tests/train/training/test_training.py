from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

from edgeloc import Locator, Scan
from edgeloc.errors import SurveyError
from edgeloc.methods.blend.region import Region
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.file import pack_model
from edgeloc.model.runtime import Graph
from edgeloc.site import Space
from edgeloc_converters.blend import export_region
from edgeloc_converters.blend.networks import POWERS
from edgeloc_train.evaluation import evaluate
from edgeloc_train.methods.blend import gather_experts
from edgeloc_train.methods.blend.examples import Examples
from edgeloc_train.methods.blend.layout import lay_out
from edgeloc_train.methods.blend.network import fit_network
from edgeloc_train.methods.blend.weighing import DEFAULTS
from edgeloc_train.methods.options import Options
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.completion import complete_labels
from edgeloc_train.survey.likeness import directions
from edgeloc_train.survey.preparation import prepare
from edgeloc_train.training import train


def without(survey, *labels, rows=slice(None)):
    columns = {name: getattr(survey, name).copy() for name in labels}
    for name, column in columns.items():
        column[rows] = np.nan if name == "position" else None
    return replace(survey, **columns)


def home(site, counts, seed=0):
    """Scans from all over some rooms of the ground floor, with only the room as a label."""
    rng = np.random.default_rng(seed)
    spots = [
        (10 * room + rng.uniform(1, 9), rng.uniform(1, 9)) for room, n in enumerate(counts) for _ in range(n)
    ]
    scans = [site.scans(0, x, y, 1, rng)[0] for x, y in spots]
    return ScanTable.of(scans, [Space(room=site.space(0, x, y).room) for x, y in spots])


def test_fixes_are_accurate_and_calibrated(locator, site):
    scores = evaluate(locator, site.sample(1000)).scores
    assert scores.position.mean_error < 2.6
    assert scores.floor.accuracy > 0.99
    assert 0.85 <= scores.radius.coverage <= 0.97
    assert scores.confidence.mean == pytest.approx(scores.confidence.hit_rate, abs=0.05)
    assert scores.unknown_share == 0


@pytest.mark.parametrize("offset", [-8, 8])
def test_a_device_that_reads_differently_costs_little(locator, site, offset):
    test = site.sample(500)
    shifted = test.readings.copy()
    shifted.data += offset
    errors = [
        evaluate(locator, s).scores.position.mean_error for s in (test, replace(test, readings=shifted))
    ]
    assert errors[1] < 1.2 * errors[0]
    assert evaluate(locator, replace(test, readings=shifted)).scores.unknown_share < 0.05


def test_the_same_survey_and_seed_give_the_same_file(site):
    survey = home(site, [12, 12])
    first, again, other = (pack_model(train(survey, Options(seed=seed))) for seed in (1, 1, 2))
    assert first == again != other


def test_the_unit_of_length_does_not_matter(survey, site):
    scan = next(site.sample(1).scans())
    metres, inches = (
        Locator(train(replace(survey, position=survey.position * unit), calibrated=False)).locate(scan)
        for unit in (1, 40)
    )
    assert (inches.x / 40, inches.y / 40) == pytest.approx((metres.x, metres.y), abs=0.5)


def test_degrees_are_answered_in_degrees_with_a_radius_in_metres(survey, site, locator):
    metres_per_degree = np.array([78847, 111132])
    degrees = replace(survey, position=survey.position / metres_per_degree + (10, 45), degrees=True)
    scan = next(site.sample(1).scans())
    fix, planar = Locator(train(degrees)).locate(scan), locator.locate(scan)
    assert (np.array([fix.x, fix.y]) - (10, 45)) * metres_per_degree == pytest.approx(
        (planar.x, planar.y), abs=1
    )
    assert fix.radius == pytest.approx(planar.radius, rel=0.2)


def test_a_long_stay_in_one_room_does_not_swamp_its_neighbour(site):
    locator = Locator(train(home(site, [500, 10])))
    test = home(site, [100, 100], seed=1)
    fixes = [locator.locate(scan) for scan in test.scans()]
    right = np.array([fix.room for fix in fixes]) == test.room
    assert min(right[:100].mean(), right[100:].mean()) >= 0.9
    assert {(fix.x, fix.y, fix.radius, fix.floor) for fix in fixes} == {(None,) * 4}
    assert locator.manifest.card["expected"]["held_out"] == "time"


def test_passing_phones_do_not_grow_the_model(survey):
    rows = np.arange(10_000) % len(survey)
    phones = sparse.csr_array((np.full(10_000, -70, np.float32), (rows, np.arange(10_000))))
    names = (*survey.access_points, *(f"phone{n:05}" for n in range(10_000)))
    crowded = replace(survey, access_points=names, readings=sparse.hstack([survey.readings, phones], "csr"))
    assert pack_model(train(crowded, calibrated=False)) == pack_model(train(survey, calibrated=False))


@pytest.mark.parametrize("points", [1, 2, 5])
def test_a_survey_too_small_to_calibrate_trains_and_says_what_to_collect(site, points):
    survey = site.sample(points)
    model = train(survey)
    fix = Locator(model).locate(next(survey.scans()))
    assert (fix.status, fix.room, fix.radius, fix.confidence) == ("ok", survey.room[0], None, None)
    assert (fix.x, fix.y) == pytest.approx(survey.position[0], abs=3)
    assert "collect scans at 15 or more points" in model.manifest.card["advice"][0]


def test_one_point_in_each_room_gives_a_confidence_but_no_radius(site):
    survey = site.survey(spacing=10, scans_per_point=8)
    fix = Locator(train(survey.take(survey.floor == 0))).locate(next(survey.scans()))
    assert (fix.room, fix.radius) == (survey.room[0], None)
    assert fix.confidence > 0.8


def test_coordinates_alone_are_a_survey(survey, site):
    fix = Locator(train(without(survey.take(survey.floor == 0), "floor", "room"))).locate(
        next(survey.scans())
    )
    assert (fix.floor, fix.room) == (None, None)
    assert fix.confidence > 0.9
    assert np.hypot(fix.x - survey.position[0, 0], fix.y - survey.position[0, 1]) < fix.radius


def test_a_row_is_used_for_the_labels_that_it_has(survey, site):
    third = np.arange(len(survey)) % 3
    patchy = without(without(survey, "room", rows=third > 0), "position", "floor", rows=third == 0)
    scores = evaluate(Locator(train(patchy, calibrated=False)), site.sample(300)).scores
    assert scores.room.accuracy > 0.85
    assert scores.floor.accuracy > 0.98
    assert scores.to_json()["position_scans"] == 300
    assert scores.position.mean_error < 3.2


def test_a_corridor_without_a_name_is_not_given_one(survey, site):
    locator = Locator(
        train(without(survey, "room", rows=np.abs(survey.position[:, 1] - 10) < 3), calibrated=False)
    )
    rng = np.random.default_rng(0)
    assert [locator.locate(site.scans(0, 5, y, 1, rng)[0]).room for y in (2, 10)] == ["0A1", None]


def test_rooms_that_are_missing_by_chance_are_filled_in(site):
    survey = site.survey(2.5, 1)
    patchy = without(survey, "room", rows=np.random.default_rng(0).random(len(survey)) < 0.3)
    assert np.mean(complete_labels(patchy).room == survey.room) > 0.9


def test_a_room_without_coordinates_is_answered_beside_rooms_with_them(survey, site):
    locator = Locator(train(without(survey, "position", rows=survey.room == "0A2"), calibrated=False))
    fix = locator.locate(site.scans(0, 15, 5, 1, np.random.default_rng(0))[0])
    assert (fix.room, fix.x, fix.radius) == ("0A2", None, None)


def test_a_placeholder_position_does_not_blur_the_rooms(survey, site):
    locator = Locator(train(replace(survey, position=survey.position * 0), calibrated=False))
    assert evaluate(locator, without(site.sample(200), "position")).scores.room.accuracy > 0.85


@pytest.mark.parametrize("labelled", [True, False])
def test_a_large_site_is_cut_into_regions_without_loss(labelled, monkeypatch):
    monkeypatch.setattr("edgeloc_train.methods.blend.regions._REGION_PLACES", 200)
    site = SimulatedSite(
        buildings=2 if labelled else 1, width=60 if labelled else 120, access_points_per_floor=20
    )
    model = train(site.survey(3.3, 2), calibrated=False)
    assert len(model.manifest.settings["regions"]) >= 3
    scores = evaluate(Locator(model), site.sample(400)).scores
    assert scores.position.mean_error < 2.7
    assert scores.building_and_floor > 0.99


def test_what_is_dropped_is_said():
    usual = {"a": -50, "b": -60}
    scans = [Scan(usual, 1), Scan(usual, 1), Scan({}), Scan(usual), Scan({"a": -70, "b": -40, "once": -50})]
    spaces = [Space(room="1"), Space(room="1"), Space(room="1"), Space(), Space(room="2")]
    assert prepare(ScanTable.of(scans, spaces)).survey.notes == (
        "Dropped 1 scan without a label.",
        "Dropped 1 scan without a reading.",
        "Dropped 1 scan with the same readings and labels as an earlier one.",
        "Dropped 1 access point heard only once.",
    )


@pytest.mark.parametrize(
    ("scan", "space", "message"),
    [(Scan({"a": -50}), Space(), "has a label"), (Scan({}), Space(1), "has a reading")],
)
def test_a_survey_with_nothing_to_learn_is_refused(scan, space, message):
    with pytest.raises(SurveyError, match=message):
        train(ScanTable.of([scan], [space]))


@pytest.mark.parametrize(("readings", "kept"), [(3, 5), (12, 1)])
def test_equal_scans_are_copies_only_where_chance_cannot_explain_them(readings, kept):
    scans = [Scan({f"ap{n}": -50 - n for n in range(readings)}, time) for time in range(5)]
    assert len(prepare(ScanTable.of(scans, [Space(room="a")] * 5)).survey) == kept


def test_a_fraction_of_a_decibel_is_not_cut_off(locator, site):
    readings = next(site.sample(1).scans()).readings
    name = max(readings, key=readings.get)
    whole, nearly_next, following = (
        complex((fix := locator.locate(readings | {name: readings[name] - drop})).x, fix.y)
        for drop in (0, 0.9, 1)
    )
    assert abs(nearly_next - following) < abs(nearly_next - whole) / 3


def test_the_edge_encodes_a_scan_as_training_did(site):
    """Export compares each graph with its networks. Here the networks get their inputs as in training."""
    survey = prepare(home(site, [30, 30])).survey
    grouping = lay_out(survey, 1.0, 0)
    examples = Examples.of(
        survey.readings, np.ones(len(survey)), grouping, np.arange(len(grouping.places)), 1.0
    )
    networks = [fit_network(examples, power, 0) for power in POWERS]
    experts = gather_experts(examples, np.zeros((0, 2), int), networks, 0)
    region = Region(grouping.places, np.arange(len(grouping.places)))
    graph = Graph(export_region(experts, region, DEFAULTS, survey.heard()[:1])[""])
    logits = np.array(
        [graph.run(graph_inputs(heard), ["scores"])[0][-len(POWERS) :] for heard in survey.heard()]
    )
    for index, power in enumerate(POWERS):
        # This network's own part of the rounded weights, with nothing of the other's.
        first, last = np.hsplit(experts.networks.first[:], 2), np.vsplit(experts.networks.last[:], 2)
        network = replace(networks[index], first=first[index], last=last[index])
        expected = softmax(network.logits(network.hidden(directions(examples.readings, power))), axis=1)
        assert softmax(logits[:, index], axis=1) == pytest.approx(expected, abs=1e-3)


def test_the_order_of_the_rows_does_not_change_a_fit(site):
    survey = site.survey(5, 3)
    shuffled = survey.take(np.random.default_rng(0).permutation(len(survey)))
    assert train(shuffled, calibrated=False).graphs == train(survey, calibrated=False).graphs


def noisy(levels, count, rng):
    return [
        Scan({name: round(rng.normal(level, 1.5)) for name, level in levels.items()}) for _ in range(count)
    ]


def test_a_faint_room_is_known_and_what_is_fainter_still_is_not():
    rng = np.random.default_rng(0)
    rooms = {
        "hall": (-50, -70, -60),
        "study": (-70, -50, -60),
        "shed": (-84, -88, -86),
        "street": (-93, -96),
    }
    levels = {room: dict(zip("abc", own, strict=False)) for room, own in rooms.items()}
    counts = {"hall": 100, "study": 100, "shed": 5}
    scans = [scan for room, count in counts.items() for scan in noisy(levels[room], count, rng)]
    locator = Locator(
        train(ScanTable.of(scans, [Space(room=r) for r, n in counts.items() for _ in range(n)]))
    )
    for room, answer in (("shed", "shed"), ("street", None)):
        assert np.mean([locator.locate(scan).room == answer for scan in noisy(levels[room], 20, rng)]) >= 0.9


def test_a_csi_scan_with_few_of_its_values_is_unknown():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 10, (3, 12)).repeat(20, axis=0)
    scans = [Scan({f"s{n}": value for n, value in enumerate(row)}) for row in rng.normal(means).tolist()]
    survey = ScanTable.of(scans, [Space(room=str(n // 20)) for n in range(60)], signal="csi")
    locator = Locator(train(survey, Options("dynafips")))
    assert {locator.locate(scan).status for scan in scans} == {"ok"}
    assert {locator.locate(dict(list(scan.readings.items())[:3])).status for scan in scans} == {"unknown"}


def test_scans_of_thousands_of_readings_train():
    rng = np.random.default_rng(0)
    levels = [{f"ap{n}": level for n, level in enumerate(rng.uniform(-90, -40, 4000))} for _ in range(2)]
    scans = [scan for own in levels for scan in noisy(own, 4, rng)]
    model = train(
        ScanTable.of(scans, [Space(room=str(n // 4)) for n in range(8)]), Options("hfml"), calibrated=False
    )
    assert Locator(model).analyse(scans[0]).estimate.familiarity > 0.99


def test_the_notes_are_told_before_the_fit_and_kept_with_the_model():
    scans = [Scan({"a": -50 - n, "b": -80 + n}) for n in range(8)]
    survey = ScanTable.of([*scans, Scan({})], [Space(room=str(n // 5)) for n in range(9)])
    told = []
    model = train(survey, calibrated=False, warn=told.append)
    assert "Dropped 1 scan without a reading." in told and model.notes == tuple(told)
    told.clear()
    with pytest.raises(SurveyError, match="needs levels in dBm"):
        train(replace(survey, signal="csi"), warn=told.append)
    assert "Dropped 1 scan without a reading." in told


def test_recent_scans_need_access_points(survey):
    with pytest.raises(SurveyError, match="--recent compares access points"):
        train(replace(survey, signal="csi"), recent=survey.scans())


def test_a_faint_scan_with_many_readings_is_not_doubted():
    rng, levels = np.random.default_rng(0), {f"ap{number}": -84 for number in range(60)}
    halls = [levels | {f"ap{number}": -76 for number in range(first, 60, 2)} for first in (0, 1)]
    scans = [scan for hall in halls for scan in noisy(hall, 30, rng)]
    model = train(ScanTable.of(scans, [Space(room=room) for room in "ab" for _ in range(30)]))

    def factor(count):
        heard = Locator(model).hear(Scan(dict(list(levels.items())[:count])))
        return model.manifest.calibration.familiarity_factor(heard, [0, 0, np.log(0.5), 0, 0])

    assert factor(10) < 0.5 and factor(30) == 1

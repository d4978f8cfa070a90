"""Learning from unlabelled scans of simulated sites."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse

from benchmarks.upkeep import CHANCE, error, fit, right
from benchmarks.upkeep_house import FIRST_DAY, Home, harmless_scans, unlabelled, with_hotspot
from benchmarks.upkeep_sites import STEPS, Renewal
from edgeloc import Locator, Scan
from edgeloc.cli import main
from edgeloc.health import check_health
from edgeloc_train.methods.options import Options
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.survey.preparation import prepare
from edgeloc_train.training import train
from edgeloc_train.updating import plan_update
from edgeloc_train.updating.stream import _periods, sample_stream
from tests.simulation.changes import renamed, without
from tests.simulation.house import ROOMS

HOMES = [Home(10), Home(11, coordinates=True), Home(12, noise=3)]


def updated(survey, recent):
    """The survey that the last fit learns from, the access points that it hears, and the notes."""
    recorded = prepare(survey).survey
    update = plan_update(recorded, recent)
    result = update.apply(np.ones(len(recorded), bool))
    return (
        result,
        set(result.keep_access_points(result.times_heard() > 0).access_points),
        " ".join(update.notes),
    )


def new_names(home):
    return {name: f"new{name}" for name in home.routers}


def test_it_does_no_harm():
    losses = {}
    for home in HOMES:
        survey, test = home.survey(0), home.test()
        frozen, plain = right(fit(survey), test), updated(survey, [])[0]
        for what, scans in harmless_scans(home).items():
            result = updated(survey, scans)[0]
            same = [scan.readings for scan in result.scans()] == [scan.readings for scan in plain.scans()]
            losses.setdefault(what, []).append(0 if same else frozen - right(fit(survey, scans), test))
    assert {what: loss for what, loss in losses.items() if np.mean(loss) > CHANCE} == {}


@pytest.mark.parametrize("home", HOMES)
def test_new_routers_are_learned_and_the_old_ones_ignored(home):
    survey, recent = home.survey(0), unlabelled(renamed(home.survey(3, scans=50), new_names(home)))
    result, heard, notes = updated(survey, recent)
    assert heard >= set(new_names(home).values()) and not heard & set(home.routers)
    assert "Learned 4 new access points (new0" in notes and "vanished access points (" in notes
    assert list(result.room) == list(survey.room)
    test = renamed(home.test(), new_names(home))
    assert right(fit(survey, recent), test) >= right(fit(without(survey, home.routers)), test) - CHANCE


@pytest.mark.parametrize("home", HOMES)
def test_new_routers_that_one_room_heard_are_not_learned(home):
    recent = unlabelled(renamed(home.survey(3, home.some_rooms(1), 200), new_names(home)))
    _, heard, notes = updated(home.survey(0), recent)
    assert (
        not any(name.startswith("new") for name in heard) and "collect scans from more of the site" in notes
    )


@pytest.mark.parametrize("home", HOMES)
def test_a_missing_band_is_kept(home):
    _, heard, notes = updated(home.survey(0), harmless_scans(home)["a device that lacks a band"])
    assert heard == updated(home.survey(0), [])[1] and "with and without them" in notes


def test_a_receiver_that_was_offline_is_kept():
    home = HOMES[0]
    down = frozenset(home.routers[:1])
    recent = unlabelled(without(home.survey(3, scans=50), down))
    assert not down & updated(home.survey(0), recent)[1]
    assert down <= updated(home.survey(0), [replace(scan, offline=down) for scan in recent])[1]


@pytest.mark.parametrize("joined_by_us", ["the survey", "the recent scans"])
def test_a_receiver_that_was_unplugged_for_a_whole_recording_is_kept(joined_by_us):
    home = HOMES[0]
    survey, down = home.survey(0), set(home.routers[:1])
    recent = unlabelled(without(home.survey(3, scans=50), down))
    if joined_by_us == "the survey":
        survey = replace(survey, window=np.full(len(survey), 2.0))
    else:
        recent = [replace(scan, window=2.0) for scan in recent]
    assert down <= updated(survey, recent)[1]


def test_an_access_point_that_is_back_is_kept():
    home = HOMES[0]
    down = set(home.routers[:1])
    outage, since = without(home.survey(3, scans=200), down), home.survey(4, scans=15)
    assert down <= updated(home.survey(0), unlabelled(outage) + unlabelled(since))[1]


def test_new_routers_are_learned_from_the_end_of_a_long_sample():
    home = HOMES[0]
    quiet, since = home.survey(3, scans=400), renamed(home.survey(4, scans=25), new_names(home))
    heard = updated(home.survey(0), unlabelled(quiet) + unlabelled(since))[1]
    assert heard >= set(new_names(home).values()) and not heard & set(home.routers)


@pytest.mark.parametrize("home", HOMES)
def test_swapped_routers_are_learned_anew(home):
    swap = dict(zip(home.routers, home.routers[2:] + home.routers[:2], strict=True))
    survey, recent = home.survey(0), unlabelled(renamed(home.survey(3, scans=50), swap))
    assert "4 moved access points" in updated(survey, recent)[2]
    test = renamed(home.test(), swap)
    assert right(fit(survey, recent), test) >= right(fit(without(survey, home.routers)), test) - 2 * CHANCE


@pytest.mark.parametrize("home", HOMES)
def test_a_hotspot_that_travels_with_the_receiver_is_not_learned(home):
    _, heard, notes = updated(home.survey(0), unlabelled(with_hotspot(home.survey(3, scans=50), list(ROOMS))))
    assert "phone" not in heard and "(phone)" in notes


def test_a_site_survives_the_replacement_of_every_access_point():
    ratios = []
    for seed in range(2):
        site = SimulatedSite(floors=1, access_points_per_floor=50, seed=seed)
        survey, test = site.survey(3.3, 3), site.sample(300)
        steps = Renewal.of(survey, seed)
        locator = fit(steps.at(0, survey), steps.recent([site.sample(500, seed=n + 1) for n in range(STEPS)]))
        assert set(locator.manifest.access_points) == set(steps.second)
        ratios.append(
            error(locator, steps.at(STEPS, test)) / error(fit(steps.at(0, survey)), steps.at(0, test))
        )
    assert np.mean(ratios) <= 1.3


@pytest.mark.parametrize("filing", ["two gateways' files", "a clock that was reset"])
def test_times_sort_the_scans_unless_the_clock_is_wrong(filing):
    home = HOMES[0]
    before, after = (
        unlabelled(home.survey(2, scans=40)),
        unlabelled(renamed(home.survey(3, scans=40), new_names(home))),
    )
    starts = (FIRST_DAY, 0 if "reset" in filing else FIRST_DAY + 1e6)
    before, after = (
        [replace(scan, time=start + n) for n, scan in enumerate(part)]
        for part, start in zip((before, after), starts, strict=True)
    )
    heard = updated(home.survey(0), before + after if "reset" in filing else after + before)[1]
    assert heard >= set(new_names(home).values()) and not heard & set(home.routers)


def test_scans_from_one_spot_of_a_large_site_change_nothing(site, survey):
    names = {name: f"new{name}" for name in site.access_points[::3]}
    parked = site.scans(0, 5.0, 5.0, 200, np.random.default_rng(0))
    recent = [Scan({names.get(name, name): level for name, level in s.readings.items()}) for s in parked]
    result, heard, notes = updated(survey, recent)
    assert "one spot" in notes and heard == set(survey.access_points) and len(result) == len(survey)


def test_a_large_survey_borrows_through_some_of_its_scans(monkeypatch):
    monkeypatch.setattr("edgeloc_train.updating.recent._MOST_MATCHED", 60)
    home = HOMES[1]
    result, _, _ = updated(home.survey(0), unlabelled(renamed(home.survey(3, scans=50), new_names(home))))
    levels = result.dense(np.nan)[:, result.access_points.index(f"new{home.routers[0]}")]
    assert np.isfinite(levels).mean() > 0.8
    assert np.nanmean(levels[result.floor == 0]) > np.nanmean(levels[result.floor == 1]) + 5


def test_a_long_stream_is_thinned_evenly():
    kept, read = sample_stream(Scan({"a": -50, f"b{n}": -60}, time=n) for n in range(50_000))
    assert read == 50_000 and 6000 <= len(kept) <= 12_000
    assert len(set(np.diff([scan.time for scan in kept]))) == 1 and kept[-1].time > 49_900


@pytest.mark.parametrize("scans", [[Scan({})] * 50, [Scan({"a": -50})] * 50, unlabelled(Home(7).survey(0))])
def test_useless_scans_are_said_to_be(scans):
    assert "Learned nothing" in updated(HOMES[0].survey(0), scans)[2]


@pytest.fixture
def files(tmp_path, monkeypatch):
    home = HOMES[0]
    survey, recent = home.survey(0), unlabelled(renamed(home.survey(3, scans=50), new_names(home)))
    rows = (scan.to_json() | {"room": room} for scan, room in zip(survey.scans(), survey.room, strict=True))
    (tmp_path / "survey.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(scan.to_json()) + "\n" for scan in recent[:150]))
    names = sorted({name for scan in recent for name in scan.readings})
    table = [names, *([str(scan.readings.get(name, "")) for name in names] for scan in recent[150:])]
    lines = (",".join([str(FIRST_DAY + n) if n else "time", *row]) for n, row in enumerate(table))
    (tmp_path / "b.csv").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    return recent


def test_the_command_makes_a_healthy_and_honest_model(files):
    result = CliRunner().invoke(main, ["train", "survey.jsonl", "--recent", "a.jsonl", "--recent", "b.csv"])
    assert result.exit_code == 0 and "300 recent scans" in result.stderr and "Learned 4 new" in result.stderr
    locator, test = Locator.load("site.edgeloc"), renamed(HOMES[0].test(), new_names(HOMES[0]))
    assert check_health(locator.manifest, test.scans()).verdict == "ok"
    fixes = [(locator.locate(scan), room) for scan, room in zip(test.scans(), test.room, strict=True)]
    confidence, hits = np.mean(
        [(fix.confidence, fix.room == room) for fix, room in fixes if fix.room], axis=0
    )
    assert np.mean([fix.status == "ok" for fix, _ in fixes]) > 0.95 and confidence <= hits + 0.1


def test_a_published_method_learns_from_recent_scans_too():
    home = HOMES[0]
    survey, recent = home.survey(0), unlabelled(renamed(home.survey(3, scans=50), new_names(home)))
    frozen, renewed = (
        right(
            Locator(train(survey, Options("cascade"), recent=scans, calibrated=False)),
            renamed(home.test(), new_names(home)),
        )
        for scans in ([], recent)
    )
    assert renewed > frozen + 10


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--recent", "absent.jsonl"], 1, "absent.jsonl"),
        (["--recent", "."], 1, "give --recent a file"),
        (["--recent", "bad.jsonl"], 1, "bad.jsonl, line 2"),
        (["--recent", "-"], 1, "standard input"),
        (["--recent", "a.jsonl", "--signal", "csi"], 2, "--signal rssi"),
    ],
)
def test_bad_recent_scans_are_refused(files, tmp_path, arguments, status, words):
    (tmp_path / "bad.jsonl").write_text('{"a": -50}\n{"readings": 5}\n')
    result = CliRunner().invoke(main, ["train", "survey.jsonl", *arguments])
    assert result.exit_code == status and words in result.stderr and not (tmp_path / "site.edgeloc").exists()


@pytest.mark.parametrize(("access_points", "last_period"), [(20, 100), (300, 250)])
def test_the_latest_periods_are_short_only_where_they_hear_each_access_point(access_points, last_period):
    readings = sparse.random_array((10_000, access_points), density=10 / access_points, format="csr", rng=0)
    assert len(_periods(readings)[-1]) == last_period

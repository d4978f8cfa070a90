"""A hub in a simulated house whose routers get replaced."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.upkeep_house import Home, unlabelled
from edgeloc import Locator
from edgeloc.formats.records import Record, ScanLabels
from edgeloc.gateway.model_store import roll_back
from edgeloc.gateway.sample import DAY
from edgeloc.gateway.sinks.keeper import Keeper
from edgeloc.model.file import write_model
from edgeloc.site import Space
from edgeloc_hub.surveying.holdout import Holdout
from edgeloc_hub.training import mending
from edgeloc_hub.training.takeover import TakeoverCheck
from edgeloc_train.simulation.demo import survey_lines
from edgeloc_train.training import train
from tests.simulation.changes import renamed

HOME = Home(11)
NEW_NAMES = {name: f"new{name}" for name in HOME.routers[:3]}


def today(visit, scans):
    return renamed(HOME.survey(visit, scans=scans), NEW_NAMES)


def with_new_names(model):
    names = tuple(NEW_NAMES.get(name, name) for name in model.manifest.access_points)
    return replace(model, manifest=replace(model.manifest, access_points=names))


def records(survey):
    return [
        Record(scan, ScanLabels(room=room)) for scan, room in zip(survey.scans(), survey.room, strict=True)
    ]


@pytest.fixture(scope="module")
def first():
    return train(HOME.survey(0))


@pytest.fixture(autouse=True)
def only_the_test_steps(monkeypatch):
    monkeypatch.setattr(mending, "CHECK_SECONDS", DAY)


@pytest.fixture
def folder(first, tmp_path):
    """Holds the first model, and a sample of 14 quiet days."""
    (folder := tmp_path / "hub").mkdir()
    write_model(first, folder / "site.edgeloc")
    keeper = Keeper(folder / "recent.jsonl", [], 0)
    for number, scan in enumerate(quiet := unlabelled(HOME.survey(3, scans=400))):
        keeper.add(scan, 14 * DAY * number / len(quiet))
    assert keeper.save()
    return folder


def replace_routers(hub, visit=4, scans=50):
    for number, scan in enumerate(unlabelled(today(visit, scans))):
        hub.send(f"tag-{number % 5}", scan.to_json())


def step(hub):
    """Has the hub check itself, and see the outcome. Returns the latest training."""
    hub.core.mender.step()
    hub.until(lambda: hub.get("training")["state"] != "running")
    hub.core.mender.step()
    return hub.get("training")


def right(hub):
    test = today(99, 30)
    fixes = map(hub.core.station.follower.locate_alone, test.scans())
    return np.mean([fix.room == room for fix, room in zip(fixes, test.room, strict=True)])


def test_the_hub_mends_itself_says_so_and_goes_back_for_good(folder, start_hub, monkeypatch):
    (folder / "survey.jsonl").write_text(survey_lines(HOME.survey(0)))
    hub = start_hub()
    assert step(hub)["state"] == "idle"
    hub.call("PATCH", "settings", {"self_mending": False})
    replace_routers(hub)
    assert hub.get("health")["remedy"] == "recent" and step(hub)["state"] == "idle"
    assert hub.core.mender.is_changed, "an alert needs the verdict even when the hub may not mend itself"
    (old,), before = hub.get("models"), right(hub)
    hub.call("PATCH", "settings", {"self_mending": True})
    with monkeypatch.context() as patch:
        patch.setattr(Holdout, "is_empty", False)
        assert step(hub)["state"] == "idle", "an acceptance test is under way"
    assert step(hub)["state"] == "done" and right(hub) > max(before + 0.1, 0.8)
    health = hub.get("health")
    assert (health["verdict"], health["appeared"], health["vanished"]) == ("ok", [], [])
    new, worse = hub.get("models/ratings")
    assert (new["objection"], worse["id"]) == (None, old["id"]) and "latest scans" in worse["objection"]

    hub.stop()
    hub = start_hub()
    assert "mended" in hub.problems() and hub.get("mending")["mend"]["before"] == old["id"]
    hub.call("POST", "mending/dismiss")
    hub.core.recent._keeper()._offset += DAY + 1
    replace_routers(hub, visit=6, scans=10)
    assert step(hub)["model"] == hub.get("mending")["mend"]["model"] != new["id"]
    assert "mended" not in hub.problems()
    hub.call("POST", "mending/undo")
    assert hub.get("status")["model_id"] == old["model_id"]
    assert hub.owner.post("/api/mending/undo").status_code == 409

    hub.stop()
    hub = start_hub()
    hub.core.mender.state = replace(hub.core.mender.state, tries=0)
    hub.core.mender.step()
    replace_routers(hub, visit=5, scans=25)
    assert (
        hub.core.recent.health(hub.core.mender.state.since).remedy == "recent"
        and step(hub)["state"] == "idle"
    )
    assert roll_back(folder / "site.edgeloc")[1].model_id != old["model_id"]
    hub.until(lambda: hub.get("mending")["in_use"])


def test_a_plain_training_learns_from_the_recent_scans_too(folder, start_hub):
    (folder / "survey.jsonl").write_text(survey_lines(HOME.survey(0)))
    hub = start_hub()
    replace_routers(hub)
    hub.call("POST", "training", {"use": True})
    assert step(hub)["objection"] is None
    assert set(NEW_NAMES.values()) <= set(hub.core.station.manifest.access_points)


def test_scans_from_before_the_owners_model_do_not_replace_it(first, folder, start_hub, tmp_path):
    """The owner surveyed with a laptop once the routers were new, and no tag has scanned since."""
    (folder / "survey.jsonl").write_text(survey_lines(HOME.survey(0)))
    hub = start_hub()
    hub.core.mender.step()
    write_model(with_new_names(first), path := tmp_path / "laptop.edgeloc")
    chosen = hub.call("POST", "models", path.read_bytes())["id"]
    hub.call("POST", f"models/{chosen}/use")
    assert hub.get("health")["remedy"] == "recent"
    assert step(hub)["state"] == "idle" and hub.core.model.digest == chosen


def test_one_correction_does_not_replace_six_rooms(folder, start_hub):
    (folder / "survey.jsonl").write_text(survey_lines(HOME.survey(1, ["hall"], 20)))
    hub = start_hub()
    before = hub.get("status")["model_id"]
    hub.call("POST", "training", {"recent": True, "use": True})
    training = step(hub)
    assert "lacks room" in training["objection"] and hub.get("status")["model_id"] == before

    replace_routers(hub)
    assert step(hub)["state"] == "failed" and "lacks room" in hub.get("mending")["failure"]
    assert hub.get("status")["model_id"] == before and len(hub.get("models")) == 2
    assert hub.call("POST", f"models/{training['model']}/use")["in_use"]


def test_the_wait_after_a_failure_doubles_and_outlasts_a_restart(folder, start_hub):
    hub, tries = start_hub(), []
    replace_routers(hub)
    hub.core.mender.step()
    assert "no survey" in hub.get("mending")["failure"]
    hub.stop()
    hub = start_hub()
    assert "not_mended" in hub.problems()
    for round_ in range(8):
        replace_routers(hub, visit=10 + round_, scans=1)
        hub.core.mender.step()
        tries.append(hub.core.mender.state.tries)
        hub.core.recent._keeper()._offset += 610
    assert tries == [1, 2, 2, 3, 3, 3, 3, 4]


def test_a_damaged_record_of_mends_does_not_stop_the_hub(folder, start_hub):
    (folder / "models").mkdir()
    (folder / "models/mending.json").write_text('{"mend": 5')
    assert start_hub().get("mending") == {"mend": None, "in_use": False, "failure": None}


def objection(check, locator):
    return check.objection(locator.manifest, check.rate(locator))


def relabelled(model, **names):
    places = model.manifest.places
    spaces = tuple(Space(room=names.get(space.room, space.room)) for space in places.spaces)
    return Locator(replace(model, manifest=replace(model.manifest, places=replace(places, spaces=spaces))))


def test_a_room_may_be_renamed_but_a_correction_may_not_be_lost(first):
    recent, survey = unlabelled(HOME.survey(3)), records(HOME.survey(0))
    check = TakeoverCheck(Locator(first), recent, survey)
    assert objection(check, Locator(first)) is None
    assert objection(check, relabelled(first, hall="lobby")) == "it lacks room hall"
    assert "is right for" in objection(check, relabelled(first, hall="study", study="hall"))
    survey = [
        replace(one, place=ScanLabels(room="lobby")) if one.place.room == "hall" else one for one in survey
    ]
    assert objection(TakeoverCheck(Locator(first), recent, survey), relabelled(first, hall="lobby")) is None


def test_scans_from_before_a_mend_do_not_count_against_it(first):
    mended = Locator(with_new_names(first))
    recent = unlabelled(HOME.survey(3)) + unlabelled(today(4, 20))
    check = TakeoverCheck(mended, recent, records(HOME.survey(0)) + records(today(5, 5)))
    assert check.standard.right > 0.85 > check.rate(Locator(first)).right


def test_a_model_may_not_lose_a_part_of_the_plan(model, locator):
    places = model.manifest.places
    corner = replace(model.manifest, places=replace(places, position=np.minimum(places.position, 0)))
    check = TakeoverCheck(locator, [], [])
    assert "of the surveyed area" in check.objection(corner, check.standard)
    assert check.objection(model.manifest, check.standard) is None


def test_findings_on_a_large_sample_are_reused_until_their_premises_change(folder, start_hub, monkeypatch):
    monkeypatch.setattr("edgeloc_hub.recent._MANY_SCANS", 1000)
    monkeypatch.setattr("edgeloc_hub.recent._REUSE_SECONDS", DAY)
    hub = start_hub()
    hub.core.station.call(lambda: None).result()  # The station has then taken up its model.
    first = hub.get("health", reuse=True)
    replace_routers(hub)
    assert hub.get("health", reuse=True) == first and first["verdict"] == "ok"
    hub.call("PATCH", "settings", {"renamed": {"hall": "porch"}})
    assert hub.get("health", reuse=True)["verdict"] == "changed"
    hub.call("DELETE", "history")
    assert hub.get("health", reuse=True)["verdict"] == "too_few"

"""When the hub trains unasked. In most tests, a stand-in takes the place of ``edgeloc train``."""

import json
import math
import subprocess
import time
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from edgeloc import Tracker
from edgeloc.gateway.sample import DAY
from edgeloc.model.file import read_model, write_model
from edgeloc.packets.joining import join
from edgeloc.surveying.logbook import Logbook
from edgeloc_hub.training import mending, trainer
from edgeloc_hub.training.corrections import overruled
from tests.simulation.anchored import AnchoredHome
from tests.simulation.receivers import SimulatedHome

ROOMS = [{"id": "a", "room": "hall"}, {"id": "b", "room": "den"}]


class StandIn:
    """Each job gives the simulated building's model under a new id, unless ``command`` fails or hangs."""

    def __init__(self, model):
        self.jobs, self.command, self.has_learned, self._model = [], "true", True, model
        self.places = model.manifest.places

    def spawn(self, job, work):
        self.jobs.append(job)
        card = {"scans": len((job.survey or b"").splitlines())}
        if job.anchors:
            learning = {"kept": self.has_learned, "reason": "", "scans": 0}
            card["anchors"] = {"count": 2, "estimated": True, "learning": learning}
        changes = {"model_id": f"job-{len(self.jobs)}", "card": card, "places": self.places}
        write_model(
            replace(self._model, manifest=replace(self._model.manifest, **changes)), work / "site.edgeloc"
        )
        return subprocess.Popen(
            ["sh", "-c", self.command], stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    def lose_rooms(self):
        spaces = (replace(space, room=f"{space.room}, moved") for space in self.places.spaces)
        self.places = replace(self.places, spaces=tuple(spaces))


@pytest.fixture
def child(monkeypatch, model):
    monkeypatch.setattr(mending.Mender, "run", lambda *_: None)
    monkeypatch.setattr(trainer, "_spawn", (stand_in := StandIn(model)).spawn)
    return stand_in


def step(hub):
    """Has the hub look for changes, and see the outcome. Returns the id of the model in use."""
    hub.core.teaching.step()
    hub.until(lambda: hub.core.trainer.training.state != "running")
    hub.core.teaching.step()
    return hub.get("status")["model_id"]


def watch(hub, scan_at, seconds):
    hub.core.recent._keeper()._offset += seconds
    hub.send("cart", scan_at())


def visit(hub, scan_at, anchor="a", **more):
    def send():
        scan = scan_at()
        return hub.send("cart", scan | {"readings": scan["readings"] | {anchor: -80}})

    started = hub.call(
        "POST", "survey/visits", {"device": "cart", "floor": 0, "room": "0A1", "count": 2} | more
    )
    hub.until(lambda: send() and hub.get("survey/visits")[0]["stored"])
    return started["id"]


def test_changes_make_one_training_and_no_change_makes_none(child, start_hub):
    hub = start_hub()
    hub.call("POST", "packets", [{"receiver": "a", "online": True}])
    hub.until(lambda: hub.get("receivers"))
    hub.call("PATCH", "anchors", ROOMS[:1])
    assert step(hub) is None and not hub.get("teaching")["pending"]
    hub.call("PATCH", "anchors", ROOMS)
    hub.call("POST", "zones", {"name": "den", "kind": "room", "polygon": [(0, 0), (4, 0), (4, 4)]})
    assert hub.get("teaching")["pending"] and step(hub) == "job-1"
    (job,) = child.jobs
    assert job.survey is None and job.anchors.anchors.split() == [
        b"id,room,kind",
        b"a,hall,receiver",
        b"b,den,",
    ]
    assert [outline["room"] for outline in json.loads(job.anchors.outlines)] == ["den"]
    hub.call("PATCH", "anchors", ROOMS[::-1])
    hub.stop()
    assert step(start_hub()) == "job-1" and len(child.jobs) == 1


def test_neither_a_change_nor_a_restart_midway_is_lost(child, start_hub):
    hub, child.command = start_hub(), "sleep 600"
    for room in ("den", "loft"):
        hub.call("PATCH", "anchors", [ROOMS[0], {"id": "b", "room": room}])
        hub.core.teaching.step()
    hub.stop()
    child.command = "true"
    assert step(start_hub()) == "job-3" and b"loft" in child.jobs[-1].anchors.anchors


def test_a_moved_anchor_may_take_its_room_along_and_old_models_go(child, start_hub):
    hub = start_hub()
    for number in range(1, 6):
        hub.call("PATCH", "anchors", [ROOMS[0], {"id": "b", "room": f"room {number}"}])
        assert step(hub) == f"job-{number}"
        child.lose_rooms()
    assert len(hub.get("models")) == 3


def test_anchors_do_not_replace_a_model_whose_survey_is_elsewhere(child, start_hub, model_path):
    hub = start_hub(model_path)
    hub.call("PATCH", "anchors", ROOMS)
    assert step(hub) == read_model(model_path).manifest.model_id
    hub.stop()
    hub = start_hub()
    report = hub.get("teaching")
    assert "0 surveyed scans" in report["trouble"] and "not_taught" in hub.problems()
    hub.call("POST", f"models/{report['refused']}/use")
    assert step(hub) == "job-1" and "not_taught" not in hub.problems()


def test_estimates_do_not_replace_a_surveyed_model_from_elsewhere(child, start_hub, model, tmp_path, scan_at):
    write_model(replace(model, manifest=replace(model.manifest, card={"scans": 1})), path := tmp_path / "own")
    hub = start_hub(path)
    visit(hub, scan_at, count=1)
    hub.call("PATCH", "anchors", ROOMS)
    assert step(hub) == model.manifest.model_id and "are estimates" in hub.get("teaching")["trouble"]


def test_anchors_pass_the_whole_check_on_a_surveyed_site(child, start_hub, scan_at):
    hub = start_hub()
    visit(hub, scan_at, count=1)
    hub.call("POST", "training")
    assert step(hub) == "job-1"
    child.lose_rooms()
    hub.call("PATCH", "anchors", ROOMS)
    assert step(hub) == "job-1" and "lacks" in hub.get("teaching")["trouble"]


def test_a_survey_of_other_radios_is_trained_without_the_anchors(child, start_hub, scan_at):
    hub = start_hub()
    visit(hub, scan_at, anchor="router", count=1, teach=True)
    hub.call("PATCH", "anchors", ROOMS)
    assert step(hub) == "job-1" and child.jobs[-1].anchors is None and "unheard_anchors" in hub.problems()
    visit(hub, scan_at, count=1)
    step(hub)
    assert child.jobs[-1].anchors and "unheard_anchors" not in hub.problems()


def test_a_failure_is_told_and_is_tried_again_only_when_asked(child, start_hub):
    hub, child.command = start_hub(), "echo 'Error: out of luck' >&2; false"
    hub.call("PATCH", "anchors", ROOMS)
    assert step(hub) is step(hub) is None and len(child.jobs) == 1
    assert hub.get("teaching") == {
        "pending": False,
        "trouble": "out of luck",
        "refused": None,
        "overruled": 0,
    }
    child.command = "true"
    hub.call("POST", "teaching")
    assert step(hub) == "job-2"


def test_without_the_extra_it_says_what_to_install(child, start_hub, monkeypatch):
    monkeypatch.setattr(trainer, "find_spec", lambda name: None)
    monkeypatch.setattr(trainer, "why_not_here", trainer.why_not_here.__wrapped__)
    hub = start_hub()
    hub.call("PATCH", "anchors", ROOMS)
    assert step(hub) is None and "'train' extra" in str(hub.get("status")["problems"])


def test_it_learns_from_recent_scans_ever_less_often_until_the_owner_goes_back(child, start_hub, scan_at):
    hub = start_hub()
    hub.call("PATCH", "anchors", ROOMS)
    in_use = [step(hub)]
    for _ in range(3):
        watch(hub, scan_at, 610)
        in_use.append(step(hub))
    assert in_use == ["job-1", "job-2", "job-2", "job-3"] and child.jobs[-1].recent
    child.has_learned = False
    watch(hub, scan_at, DAY)
    assert step(hub) == "job-3" and len(child.jobs) == 4
    child.has_learned = True
    child.lose_rooms()
    watch(hub, scan_at, DAY)
    assert step(hub) == "job-3" and len(hub.get("models")) == 3 and "not_taught" not in hub.problems()
    hub.call("POST", f"models/{hub.get('models')[-1]['id']}/use")
    watch(hub, scan_at, DAY)
    assert step(hub) == "job-1" and len(child.jobs) == 5


def test_a_visit_teaches_a_site_with_anchors_once_it_has_ended(child, start_hub, scan_at):
    hub = start_hub()
    hub.call("PATCH", "anchors", ROOMS)
    step(hub)
    visit(hub, scan_at)
    assert step(hub) == "job-1" and "survey_changed" not in hub.problems()
    hub.send("cart", scan_at())
    assert step(hub) == "job-2" and len(child.jobs[-1].survey.splitlines()) == 2


def test_without_anchors_only_a_correction_teaches_and_so_does_undoing_it(child, start_hub, scan_at):
    hub = start_hub()
    visit(hub, scan_at, count=1)
    assert step(hub) is None
    correction = visit(hub, scan_at, teach=True)
    hub.stop()
    hub = start_hub()
    assert step(hub) == "job-1"
    hub.call("DELETE", f"survey/visits/{correction}")
    assert step(hub) == "job-2"
    visit(hub, scan_at, count=1)
    assert step(hub) == "job-2" and "survey_changed" in hub.problems()


@pytest.mark.parametrize(("teach", "raised"), [(True, 10), (False, 0)])
def test_a_correction_stores_a_weak_tags_levels_as_the_surveyors(child, start_hub, home_model, teach, raised):
    hub, home = start_hub(home_model), SimulatedHome()
    for second, point in enumerate(home.tour(150)):
        levels = {packet.receiver: packet.rssi - 10 for packet in home.packets(point[None], start=second)}
        hub.send("weak", {"readings": levels, "time": 3 * second})
    hub.call("POST", "survey/visits", {"device": "weak", "room": "porch", "teach": teach})

    def stored():
        hub.call("POST", "packets", [{"receiver": "node-0", "device": "weak", "rssi": -70}])
        return [line["rssi"] for line in hub.survey_lines() if "rssi" in line]

    assert hub.until(stored)[0] == pytest.approx(-70 + raised, abs=4)


def test_the_newest_correction_of_a_spot_wins_until_the_owner_restores_the_other(child, start_hub):
    home, turns = AnchoredHome(4), count()

    def send(scans):
        """A spot's five scans recur, a little weaker each time, so any five of them sound alike."""
        readings = scans[(turn := next(turns)) % len(scans)].readings
        return hub.send("cart", {"readings": {name: level - turn / 100 for name, level in readings.items()}})

    def stay(room, receiver, teach=True):
        hub.call("POST", "survey/visits", {"device": "cart", "room": room, "count": 5, "teach": teach})
        scans = home.scans(np.tile(home.mounts[receiver], (10, 1)))[::2]
        hub.until(lambda: send(scans) and hub.get("survey/visits")[0]["ended"])

    def taught():
        step(hub)
        return {line["room"] for line in hub.survey_lines()}

    hub = start_hub()
    stay("surveyed", 0, teach=False)
    stay("mistaken", 0)
    stay("elsewhere", 5)
    assert taught() == {"surveyed", "mistaken", "elsewhere"}
    hub.stop()
    hub = start_hub()
    stay("right", 0)
    assert taught() == {"surveyed", "elsewhere", "right"} and b"mistaken" not in child.jobs[-1].survey
    assert hub.get("teaching")["overruled"] == 1
    hub.call("POST", "survey/restore", {"number": 1})
    stay("elsewhere", 5)
    assert "mistaken" in taught() and len(hub.survey_lines()) == 25
    assert hub.get("teaching")["overruled"] == 0


@pytest.mark.parametrize(
    ("labels", "shift", "dropped"),
    [
        ({"room": "den"}, 2, ["old"]),
        ({"room": "den"}, 8, []),
        ({"room": "hall", "x": 3, "y": 0}, 0, []),
        ({"room": "hall", "x": 20, "y": 0}, 0, ["old"]),
    ],
    ids=["the same spot", "the next room", "a near point", "a far point"],
)
def test_a_correction_overrules_only_one_that_cannot_also_be_right(tmp_path, labels, shift, dropped):
    visits = {"old": ({"room": "hall", "x": 0, "y": 0}, -60), "new": (labels, -60 - shift)}
    lines = (
        {**place, "visit": visit, "readings": {"a": level + 6 * (-1) ** n, "b": -70}}
        for visit, (place, level) in visits.items()
        for n in range(10)
    )
    (path := tmp_path / "survey.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert overruled(Logbook(path, print), list(visits), 0, math.dist) == dropped


def teach_porch(hub):
    lines = ({"room": "porch", "time": n, "readings": {"a": -60 - n, "b": -70}} for n in range(5))
    hub.call("POST", "survey/file", "\n".join(map(json.dumps, lines)).encode())


def moved(hub):
    step(hub)
    return [one["id"] for one in hub.get("moves")]


def test_scans_from_before_a_move_are_not_learned_and_taught_ones_are_named(child, start_hub, scan_at):
    hub = start_hub()
    hub.call("PATCH", "anchors", ROOMS)
    step(hub)
    teach_porch(hub)
    watch(hub, scan_at, 10)
    hub.stop()
    (hub.folder / "anchors.csv").write_text("id,room\na,hall\nb,loft\n")
    hub = start_hub()
    assert moved(hub) == ["b"] and "moved_anchor" in hub.problems() and child.jobs[-1].recent is None
    watch(hub, scan_at, DAY)
    step(hub)
    assert len(child.jobs[-1].recent.splitlines()) == 1
    hub.call("DELETE", "moves/b")
    watch(hub, scan_at, DAY)
    assert not moved(hub) and len(child.jobs[-1].recent.splitlines()) == 3
    assert "moved_anchor" not in hub.problems() and hub.owner.delete("/api/moves/b").status_code == 404


def test_a_new_name_or_a_nudge_is_no_move_but_a_new_receiver_is(child, start_hub):
    hub = start_hub()
    teach_porch(hub)
    for changes in (ROOMS, [{"id": "a", "floor": 0, "x": 0, "y": 0}], [{"id": "a", "x": 1.5, "y": 0}]):
        hub.call("PATCH", "anchors", changes)
        assert not moved(hub)
    hub.call("POST", "survey/rename", {"room": "den", "name": "study"})
    hub.call("PATCH", "anchors", [{"id": "c", "room": "loft"}, {"id": "d", "building": 2, "room": "shed"}])
    assert moved(hub) == ["c"]
    hub.call("PATCH", "anchors", [{"id": "a", "x": 3, "y": 0}])
    assert moved(hub) == ["c", "a"]
    hub.call("POST", "survey/drop", {"room": "porch"})
    assert not moved(hub)


def test_the_real_trainer_learns_from_scans_without_labels_and_takes_over(start_hub, monkeypatch):
    monkeypatch.setattr(mending.Mender, "run", lambda *_: None)
    hub, home = start_hub(), AnchoredHome(6)
    path = home.tour(1000, seed=1, stay=(10, 30))

    def wrong():
        fixes = map(Tracker(hub.core.model.locator).update, home.scans(path, seed=1))
        return np.mean([fix.room != room for fix, room in zip(fixes, home.rooms(path), strict=True)])

    def keep_scans():
        for scan in join(home.packets(home.tour(1200))):
            hub.core.recent._keeper().add_replayed(scan, time.monotonic())

    hub.call("PATCH", "anchors", [{"id": one.id, "room": one.room} for one in home.anchors()])
    first, before = step(hub), wrong()
    hub.core.station.call(keep_scans).result()
    assert step(hub) != first and wrong() < 0.8 * before
    assert hub.get("health")["verdict"] == "ok" and "not_taught" not in hub.problems()

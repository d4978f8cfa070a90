import json
import shutil
import time
from dataclasses import replace

import pytest

from edgeloc import Tracker
from edgeloc.site import Frame

WITHOUT_PAHO = "import sys; sys.modules['paho'] = None"


def test_a_replay_gives_one_line_for_each_scan(watch, scans, locator, tmp_path):
    first, second, third = scans(3, "cart")
    good = [first, first, replace(second, time=1e9), replace(third, readings={}), replace(third, device=None)]
    lines = [json.dumps(scan.to_json()) for scan in good]
    (tmp_path / "scans.jsonl").write_text("\n".join([*lines[:2], '{"readings": 5}', *lines[2:]]))
    run = watch("--input", tmp_path / "scans.jsonl", prelude=WITHOUT_PAHO)
    assert run.finish() == 1
    tracker = Tracker(locator)
    assert run.fixes() == [tracker.update(scan).to_json() for scan in good]
    assert "scans.jsonl" in run.log() and "line 3" in run.log()


def test_a_long_replay_is_tracked_in_the_order_of_its_file(watch, scans, locator, tmp_path):
    many = scans(300, "cart")
    (tmp_path / "scans.jsonl").write_text("".join(json.dumps(scan.to_json()) + "\n" for scan in many))
    run = watch("--input", tmp_path / "scans.jsonl")
    assert run.finish() == 0
    assert run.fixes() == [
        pytest.approx(fix.to_json(), abs=1e-5) for fix in map(Tracker(locator).update, many)
    ]


def test_mqtt_without_its_extra_names_the_install(watch, mosquitto):
    run = watch("--input", "-", "--mqtt", mosquitto.url, prelude=WITHOUT_PAHO)
    assert run.finish() == 1
    assert "pip install" in run.log() and "[mqtt]" in run.log()


def test_live_through_a_new_model_and_a_failing_radio(watch, radio, eventually, tmp_path, write_as, model):
    path, start = write_as(tmp_path / "site.edgeloc", "old"), time.time()
    run = watch("--model", path, "--interval", 0.05, "--timeout", 1, "--device", "cart", PATH=str(radio))
    fix = eventually(lambda: [fix for fix in run.fixes() if fix["status"] == "ok"])[0]
    assert (fix["device"], fix["room"]) == ("cart", "0A1")
    assert fix["time"] >= start

    shutil.copy(write_as(tmp_path / "new", "new", frame=Frame((1000.0, 0.0))), path)
    eventually(lambda: (run.fixes()[-1]["x"] or 0) > 900)
    assert "switched to the model new" in run.log()

    (radio / "next").touch()
    eventually(lambda: "heard no access point" in run.fixes()[-1].get("reason", ""))
    (radio / "next").unlink()
    eventually(lambda: run.fixes()[-1]["room"] == "0A1")
    assert run.log().count("heard no access point") == 1
    assert run.stop() == 0


def test_a_radio_that_never_works_ends_the_run(watch, radio):
    (radio / "next").touch()
    run = watch(PATH=str(radio))
    assert run.finish() == 1
    assert "Error: iw printed nothing" in run.log()

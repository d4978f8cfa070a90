import json
import time

import pytest

from edgeloc import Tracker
from edgeloc_hub import intake
from edgeloc_hub.web import needs


def test_the_owner_gets_the_trackers_fixes_and_the_device_is_listed(hub, locator, scan_at):
    tracker, start = Tracker(locator), time.time() - 60
    for step in range(5):
        scan = scan_at(5 + step, time=start + 3 * step, device="cart")
        fix = hub.call("POST", "scans", scan)
        assert fix == tracker.update(scan).to_json()
    (device,) = hub.get("devices")
    assert (device["device"], device["fix"], device["last_known"], device["silent"]) == (
        "cart",
        fix,
        fix,
        False,
    )


def test_the_scan_key_cannot_learn_where_a_device_is_by_sending_under_its_name(hub, locator, scan_at):
    for _ in range(4):
        hub.send("cart", scan_at(5, 5))
    for probe in (scan_at(35, 15, 1), {"readings": {}}, {"readings": {"stranger": -50}}):
        fix = hub.tag.post("/api/scans?device=cart", json=probe).json()
        assert fix | {"time": None, "device": None} == locator.locate(probe).to_json()


def test_a_silent_devices_repeat_is_not_answered_with_anothers_fix(start_hub, model_path, scan_at):
    hub, scan = start_hub(model_path, timeout=0.1), scan_at(5, 5)
    hub.send("cart", scan)
    hub.until(lambda: hub.get("devices")[0]["silent"])
    hub.send("other", scan_at(35, 15, 1))
    assert hub.tag.post("/api/scans?device=cart", json=scan).json()["room"] == "0A1"


def test_a_scan_tools_output_is_read_and_named_by_the_query(hub, scan_at):
    readings = scan_at(5, 5)["readings"]
    text = "".join(f"BSS {mac}(on wlan0)\n\tsignal: {level}.00 dBm\n" for mac, level in readings.items())
    fix = hub.tag.post("/api/scans?device=pi", content=text).json()
    assert (fix["room"], fix["device"], fix["heard"]) == ("0A1", "pi", len(readings))


def test_a_scan_of_no_device_is_answered_and_not_kept(hub, scan_at):
    assert hub.call("POST", "scans", scan_at())["room"] == "0A1"
    assert hub.get("devices") == []


@pytest.mark.parametrize(
    ("body", "device", "status", "says"),
    [
        (b"", "cart", 400, "empty"),
        (b'{"a": 57}', "cart", 400, "dBm"),
        (b"\xff\xfe\x00", "cart", 400, ""),
        (b"[" * 100_000, "cart", 400, ""),
        (b'{"a": -57}', "the-hub", 400, "own name"),
        (b'{"a": -57}', "a\nb", 400, "printable"),
        (json.dumps({"readings": {"a": -57}, "device": "x" * 129}).encode(), None, 400, "128"),
        (b" " * (2**20 + 1), "cart", 413, "1 MiB"),
    ],
    ids=range(8),
)
def test_a_bad_scan_gets_a_sentence_and_leaves_nothing(empty_hub, body, device, status, says):
    response = empty_hub.tag.post("/api/scans", content=body, params={"device": device} if device else {})
    assert (response.status_code, says in response.json()["detail"]) == (status, True), response.text
    assert empty_hub.get("devices") == []


def test_a_body_of_no_stated_length_is_cut_off_too(empty_hub):
    assert empty_hub.tag.post("/api/scans", content=iter([b" " * 2**19] * 3)).status_code == 413


def test_a_loud_device_is_refused_and_others_are_not(monkeypatch, start_hub, scan_at):
    monkeypatch.setattr(intake, "SCAN_BURST", 3)
    monkeypatch.setattr(intake, "SCANS_A_SECOND", 0.001)
    hub = start_hub()
    statuses = [hub.tag.post("/api/scans?device=loud", json=scan_at()).status_code for _ in range(5)]
    assert statuses == [200, 200, 200, 429, 429]
    hub.send("quiet", scan_at())


def test_new_devices_never_push_out_those_that_are_online(monkeypatch, empty_hub, scan_at):
    monkeypatch.setattr(intake, "MAX_DEVICES", 2)
    statuses = [
        empty_hub.tag.post(f"/api/scans?device={name}", json=scan_at()).status_code for name in "abca"
    ]
    assert statuses == [200, 200, 429, 200]


def test_the_status_says_why_nothing_shows(start_hub, model_path, scan_at):
    hub = start_hub()
    assert hub.problems() == {"no_model", "no_scans"}
    assert hub.send("cart", scan_at())["reason"] == "there is no model yet"
    model = hub.call("POST", "models", model_path.read_bytes())
    hub.call("POST", f"models/{model['id']}/use")
    hub.send("cart", {"stranger": -50})
    assert hub.problems() == {"unknown_place", "no_plan"}
    hub.send("cart", scan_at())
    assert hub.problems() == {"no_plan"}
    status = hub.get("status")
    assert (len(status["floors"]), len(status["rooms"]), status["has_coordinates"]) == (2, 16, True)


def test_a_silent_device_keeps_its_last_place_and_its_name_over_a_restart(start_hub, model_path, scan_at):
    hub = start_hub(model_path, timeout=0.2)
    with hub.events() as events:
        fix = hub.send("a/b %41", scan_at())
        fixes = (data for kind, data in events if kind == "fix")
        assert next(fixes) == fix
        assert next(fixes)["reason"].startswith("no new scan")
    hub.call("PUT", "devices/a%2Fb%20%2541/name", {"name": "<b>Cart</b>"})
    assert "all_silent" in hub.problems()
    hub.stop()
    (device,) = start_hub().get("devices")
    assert (device["name"], device["silent"], device["last_known"]) == ("<b>Cart</b>", True, fix)
    assert device["last_seen"] == pytest.approx(fix["time"], abs=60)


def test_a_listener_that_falls_behind_is_told_to_fetch_all_again(empty_hub):
    with empty_hub.events() as events:
        empty_hub.core.events.count += 20_000
        assert next(events) == ("changed", {"what": "all"})


def test_a_flood_of_packets_is_refused_and_other_addresses_are_not(monkeypatch, start_hub, scan_at):
    monkeypatch.setattr(needs, "BYTES_A_SECOND", 1)
    monkeypatch.setattr(needs, "BYTE_BURST", 5000)
    hub, loud = start_hub(), {"X-Forwarded-For": "192.0.2.1"}
    batch = [{"receiver": "hall", "device": "cart", "rssi": -60}] * 70
    passive = {"f": hub.scan_key, "d": "hall", "s": {"bluetooth": {f"tag-{n}": -60 for n in range(200)}}}
    assert hub.anyone.post("/passive", json=passive | {"f": "wrong"}, headers=loud).status_code == 401
    assert [hub.tag.post("/api/packets", json=batch, headers=loud).status_code for _ in "12"] == [200, 429]
    assert hub.anyone.post("/passive", json=passive, headers=loud).status_code == 429
    assert hub.tag.post("/api/scans", content=b" " * 4000, headers=loud).status_code == 429
    assert hub.tag.post("/api/packets", json=batch).status_code == 200

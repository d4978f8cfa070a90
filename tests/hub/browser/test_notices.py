"""What a page says must be so: after a reload, a week later, and while the hub is down."""

import json
import time
from dataclasses import replace

from playwright.sync_api import expect

from edgeloc_hub.training.trainer import Training
from edgeloc_train.simulation.demo import survey_lines
from tests.edge.gateway.conftest import Listener, broker, mosquitto  # noqa: F401

SQUARE = [(0, 0), (10, 0), (10, 10), (0, 10)]


def refusal_beside(tab, label):
    return tab.page.locator(".field", has=tab.page.get_by_label(label, exact=True)).get_by_role("alert")


def test_the_outcome_of_training_stands_only_while_it_holds(hub, start_hub, open_tab, survey, scan_at):
    (model,), now = hub.get("models"), time.time()
    hub.core.trainer.training = Training("done", started=now - 9, ended=now, model=model["id"])
    tab = open_tab(hub, "model")
    tab.sees("The new model is in use")
    hub.core.trainer.training = replace(hub.core.trainer.training, ended=now - 3600)
    hub.core.events.changed("training")
    expect(tab.page.get_by_text("The new model is in use")).to_have_count(0)

    hub.call("POST", "survey/file", json.dumps(scan_at(room="0A1", time=time.time())).encode())
    tab.sees("The survey has gained 1 scan since the model was trained")
    tab.page.goto("about:blank")
    hub.call("POST", "survey/file", survey_lines(survey).encode())
    hub.call("POST", "training")
    hub.stop()
    open_tab(start_hub(), "model").sees("the hub was stopped or restarted before it had finished")


def test_models_are_rated_once_their_list_is_in_sight(hub, open_tab, scan_at):
    hub.send("cart", scan_at())
    tab, asked = open_tab(hub, "settings"), []
    tab.page.set_viewport_size({"width": 320, "height": 568})
    tab.page.on("request", lambda sent: asked.append(sent.url))
    tab.go("model")
    tab.sees("All models")
    assert not any(url.endswith("/ratings") for url in asked)
    tab.page.get_by_role("list", name="Models").scroll_into_view_if_needed()
    tab.sees("of the latest scans")


def test_a_history_that_its_size_has_cut_says_so_where_it_is_read_and_set(hub, open_tab, monkeypatch):
    monkeypatch.setattr(hub.core.history, "days_after_cut", lambda: 12.5)
    tab = open_tab(hub, "live")
    for route, control in (("history", "Export CSV"), ("settings", "Days to keep")):
        tab.go(route)
        tab.sees(control)
        tab.sees("History holds only the last 12.5 days of its 30 days")


def test_the_webhook_is_tested_as_typed_and_its_failure_and_room_events_show(
    hub, open_tab, receiver, scan_at
):
    hub.call("PATCH", "settings", {"webhook_url": receiver.url})
    hub.call("POST", "zones", {"name": "Lab", "kind": "room", "polygon": SQUARE, "dwell": 0})
    hub.call("POST", "zones", {"name": "West", "rooms": ["0A1"], "dwell": 0})
    tab = open_tab(hub, "alerts")
    tab.allow("422")
    receiver.statuses.append(500)
    tab.press("Send a test")
    tab.sees("The webhook fails: it answered with status 500")
    tab.fill("Address", "hook")
    tab.press("Send a test")
    expect(refusal_beside(tab, "Address")).to_contain_text("Give a URL that starts with http://")
    tab.fill("Address", f"{receiver.url}2")
    tab.press("Send a test")
    tab.sees("Save, to use this address")
    assert (receiver.posts[-1][0], "webhook" in hub.problems()) == ("/hook?secret=12", True)

    tab.page.get_by_label("Also post the events of drawn rooms").uncheck()
    tab.press("Save")
    tab.sees("The webhook is saved")
    hub.send("cart", scan_at())
    tab.sees("cart entered West")
    tab.press("Rooms")
    tab.sees("cart entered Lab")
    hub.until(lambda: receiver.posts[-1][1]["zone"] == "West")
    assert [event["zone"] for _, event in receiver.posts] == ["test", "test", "West"]


def test_a_broker_is_set_in_the_page_and_a_receiver_and_its_tag_follow(empty_hub, open_tab, broker):  # noqa: F811
    tab, listener = open_tab(empty_hub, "connect"), Listener(broker.port)
    tab.allow("422")
    tab.page.get_by_label("What is it?").select_option("espresense")
    tab.fill("Give it an id", "Front hall")
    tab.sees("the hub has none")
    tab.fill("Broker's address", "http://127.0.0.1")
    tab.press("Test the connection")
    expect(refusal_beside(tab, "Broker's address")).to_contain_text("Give an address such as")
    tab.fill("Broker's address", f"127.0.0.1:{broker.port}")
    tab.press("Test the connection")
    tab.sees("The broker accepts the hub")
    assert empty_hub.get("broker")["choice"] is None
    tab.press("Save the broker")
    tab.sees(f"MQTT port: {broker.port}")
    listener.client.publish("espresense/rooms/front_hall/status", "online", 1, retain=True)
    tab.sees("The receiver front_hall is connected")

    tab.go("receivers")
    tab.sees("No named tag yet")
    tab.go("tags")
    tab.press("Find a tag")
    message = json.dumps({"mac": "c30000123456", "id": "c30000123456", "rssi": -45})
    empty_hub.until(
        lambda: (
            listener.client.publish("espresense/devices/c30000123456/front_hall", message)
            and empty_hub.get("nearby-tags")
        )
    )
    tab.press("Name it")
    tab.fill("Name", " ")
    tab.confirm("Save")
    expect(refusal_beside(tab, "Name")).to_contain_text("cannot be empty")
    tab.fill("Name", "keys")
    tab.confirm("Save")
    expect(tab.page.get_by_role("list", name="Nearby tags")).to_contain_text("Named")
    assert [one["name"] for one in empty_hub.get("nearby-tags")] == ["keys"]
    listener.client.loop_stop()


def test_health_keeps_checking(hub, open_tab, scan_at):
    tab = open_tab(hub, "live")
    tab.page.clock.install()
    tab.go("health")
    tab.sees("of the latest 0")
    hub.send("cart", scan_at())
    tab.page.clock.fast_forward(10_000)
    tab.sees("of the latest 1")


def test_a_repeated_scan_does_not_move_the_time_of_the_last(start_hub, model_path, open_tab, scan_at):
    hub, scan = start_hub(model_path, timeout=1), scan_at()
    tab = open_tab(hub, "live")
    tab.sees("No device has sent a scan yet")
    hub.send("cart", scan_at())
    tab.sees("of 1 device live")
    hub.send("cart", scan)
    hub.send("cart", scan)
    tab.sees("No device has sent a new scan")
    shown = "async () => (await import('./core/devices.js')).findDevice('cart').last_seen"
    expect(tab.page.get_by_role("list", name="Devices")).to_contain_text("Silent")
    assert tab.page.evaluate(shown) == hub.get("devices")[0]["last_seen"]

import json
from urllib.parse import quote

from tests.edge.gateway.conftest import Listener, broker, mosquitto  # noqa: F401


def test_it_takes_watchs_sources_and_publishes_fixes_and_zone_events(start_hub, model_path, broker, scan_at):  # noqa: F811
    hub, listener = start_hub(model_path, mqtt=broker.url, tags=True), Listener(broker.port)
    hub.call("POST", "zones", {"name": "west", "rooms": ["0A1"], "dwell": 0})
    hub.until(lambda: listener.send("cart", json.dumps(scan_at())) or hub.get("devices"))
    hub.send("a/+", scan_at())
    for device in ("cart", "a/+"):
        (event,) = hub.until(lambda: listener.on(f"edgeloc/{quote(device, safe='')}/zone"))  # noqa: B023
        assert json.loads(event).items() >= {"event": "enter", "device": device, "zone": "west"}.items()
        assert listener.fixes(quote(device, safe=""))[0]["room"] == "0A1"

    visit = hub.call("POST", "survey/visits", {"device": "cart", "room": "hall", "count": 2})
    hub.until(lambda: listener.send("cart", json.dumps(scan_at())) or hub.get("survey/visits")[0]["ended"])
    assert [line["visit"] for line in hub.survey_lines()] == [visit["id"]] * 2
    listener.client.loop_stop()


def test_a_tag_that_espresense_hears_is_found_and_named_with_no_restart(start_hub, broker):  # noqa: F811
    hub, listener = start_hub(mqtt=broker.url, receivers=True), Listener(broker.port)

    def heard(path):
        message = {"mac": "c30000123456", "id": "c30000123456", "rssi": -45}
        listener.client.publish(
            "espresense/devices/c30000123456/hall", json.dumps(message), 1
        ).wait_for_publish()
        return hub.get(path)

    (nearby,) = hub.until(lambda: heard("nearby-tags"))
    assert "unnamed_tags" in hub.problems()
    hub.call("PUT", "tags/keys", {"ids": [nearby["id"]]})
    assert hub.until(lambda: heard("devices"))[0]["device"] == "keys"
    listener.client.loop_stop()

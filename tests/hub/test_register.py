"""The register of tags: types, batteries, and its table."""

import csv
import io

import pytest

from edgeloc.packets.batteries import BatteryReading
from edgeloc_hub.errors import HubError
from edgeloc_hub.register.battery import Gauge
from edgeloc_hub.register.table import TagRow, read_tag_table
from tests.edge.bluetooth.bluez import EDDYSTONE, Device
from tests.edge.gateway.conftest import broker, mosquitto  # noqa: F401
from tests.simulation.gateways import EDDYSTONE_ID, UID, tlm

KEY = "ec0234a357c8ad05341010a60a397d9b"
A, B, C, D = (f"c3:00:00:00:00:0{n}" for n in range(1, 5))


def take(hub, text, **params):
    return hub.call("POST", "register", text if isinstance(text, bytes) else text.encode(), params=params)


def entries(hub):
    return {one.pop("name"): one for one in hub.get("register")}


def hear(hub, name, **battery):
    packet = {"receiver": "hall", "device": name, "rssi": -60} | ({"battery": battery} if battery else {})
    hub.call("POST", "packets", packet)
    hub.core.station.call(lambda: None).result()


@pytest.mark.parametrize(
    "content",
    [
        f"name,type,id\nZoë,bed,{A}\n".encode(),
        "sep=;\r\nTags;;\r\n\r\nMAC; Tag name ;Kind\r\nC30000000001;Zoë\xa0;bed\r\n;;\r\n".encode(
            "utf-8-sig"
        ),
        f"name,type,id\nZoë,bed,{A}\nname,type,id\nTotal,,1\n".encode(),
        f"Name\tType\tID\r\nZoe\u0308\tbed\t{A}\r\n".encode("utf-16"),
        'ID,name,type,mac,notes\r17,Zoë,bed,C3-00-00-00-00-01,"two\nlines"\r# the end\r'.encode(),
    ],
    ids=range(5),
)
def test_a_table_is_read_as_people_save_it(content):
    (row,) = read_tag_table(content).rows
    assert row == TagRow(row.line, "Zoë", "bed", (A,))


def test_another_encoding_is_pointed_out_and_never_guessed():
    content = f"name,id\nZoë,{A}\n".encode("cp1252")
    table = read_tag_table(content)
    assert table.is_misread and "encoding" in table.rows[0].message
    assert read_tag_table(content, "cp1252").rows[0].name == "Zoë"


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "header"), (f"bed,{A}".encode(), "header"), (b"PK\3\4", "CSV")]
)
def test_a_file_that_is_no_table_of_tags_says_what_to_do(content, cause):
    with pytest.raises(HubError, match=cause):
        read_tag_table(content)


def test_an_import_is_previewed_keeps_the_files_comments_and_can_be_repeated(start_hub, tmp_path):
    path = tmp_path / "tags.txt"
    path.write_bytes(before := f"# Ward 1\r\nbed = {A}  # by the window\r\nkeys = {B}\r\n".encode())
    hub, table = start_hub(tag_file=path), f"name,type,id,ward\nbed,Bed,{C},1\ncot,bed,{D} {A},2\n"
    preview = take(hub, table, preview=True)
    assert (path.read_bytes(), entries(hub)["bed"]["type"]) == (before, None)
    assert [(one["name"], one["type"], one["ids"]) for one in preview["added"]] == [("cot", "Bed", [D, A])]
    assert [(one["old_ids"], one["ids"]) for one in preview["changed"]] == [([A], [C])]
    assert (preview["left"], preview["unused_columns"]) == (1, ["ward"])
    assert take(hub, table) == preview
    after = f"# Ward 1\r\nbed = {C}  # by the window\r\nkeys = {B}\r\ncot = {D}\r\ncot = {A}\r\n".encode()
    again = take(hub, table)
    assert (again["added"], again["changed"], again["unchanged"], path.read_bytes()) == ([], [], 2, after)
    take(hub, f"name,id\nbed,{B}\nkeys,{C}\n")
    assert (hub.core.tags.file.by_id[B], entries(hub)["bed"]["type"]) == ("bed", "Bed")
    path.write_text("not a line")
    assert hub.owner.post("/api/register?preview=true", content=table).status_code == 409


def test_each_bad_row_has_a_message_and_spoils_no_other(empty_hub):
    take(empty_hub, f"name,id\nold,{A}\nstuck,{D}\n")
    rows = [
        (f"heir,,{D}", "belongs to stuck"),
        (f"stuck,,{A}", "belongs to old"),
        (f"good,,{B}", None),
        (f"good,,{C}", "line 4 has this name"),
        (f"twin,,{B}", "belongs to good"),
        (f",,{C}", "no name"),
        ("lost,bed,", "no id"),
        ("typo,,c3:00", "an id must be"),
        ("number,,1.23457E+11", "made a number"),
        (f"a=b,,{C}", "cannot hold ="),
        (f"#7,,{C}", "begin with #"),
        (f"the-hub,,{C}", "own name"),
        (f"{KEY},,{C}", "like a key"),
        (f"shifted,{KEY},{C}", "like a key"),
        (f"short,,irk:{KEY[:-1]}", "an id must be"),
        ("phone,,irk:", "holds no key"),
        (f"pump, large,bed,{C}", "more cells"),
        (f'"open,,{C}\nnext,,{C}', "not closed"),
    ]
    report = take(empty_hub, "\n".join(["name,type,id", *(row for row, _ in rows)]))
    causes = {line: cause for line, (_, cause) in enumerate(rows, 2) if cause}
    assert [one["line"] for one in report["bad_rows"]] == list(causes)
    assert [one for one in report["bad_rows"] if causes[one["line"]] not in one["message"]] == []
    assert KEY[:20] not in str(report)
    assert empty_hub.core.tags.file.by_id == {A: "old", D: "stuck", B: "good"}


def test_an_export_imports_back_whole_and_neither_shows_nor_wipes_a_key(
    start_hub, model_path, tmp_path, scan_at
):
    hub, names = start_hub(model_path), ["+1 bed", 'Zoë, "the cart"; 2', "@home"]
    for name, one in zip(names, (A, B, C), strict=True):
        hub.call("PUT", f"tags/{name}", {"ids": [one], "type": "=1+1"})
    hub.call("PUT", "tags/watch", {"ids": [KEY, D]})
    hub.send("laptop", scan_at())
    hub.call("PUT", "devices/laptop/type", {"type": "computer"})
    exported, file = hub.owner.get("/api/register.csv").content, hub.folder / "tags.txt"
    cells = [cell for row in csv.reader(io.StringIO(exported.decode("utf-8-sig"))) for cell in row]
    assert {"'+1 bed", "'=1+1", "irk:"} <= set(cells) and not any(
        one.startswith(tuple("=+@")) for one in cells
    )
    stored = file.read_text()
    key = stored.partition("irk:")[2][:32]
    report = take(hub, exported)
    assert (report["unchanged"], report["bad_rows"], report["unused_columns"]) == (5, [], [])
    assert file.read_text() == stored and key not in exported.decode()
    assert key not in str(take(hub, "name,id\nwatch,c3:00:00:00:00:09")) and key in file.read_text()
    hub.call("PUT", "tags/watch", {"ids": ["irk:"], "type": "person"})
    assert key in file.read_text() and "00:09" not in file.read_text()

    other = start_hub(folder=tmp_path / "other")
    assert [one["name"] for one in take(other, exported)["bad_rows"]] == ["laptop", "watch"]
    assert {name: one["type"] for name, one in entries(other).items()} == dict.fromkeys(names, "=1+1")


def test_a_type_filters_devices_history_and_exports(hub, scan_at):
    for device, kind in (("cart", "Trolley"), ("tea", "trolley"), ("phone", None)):
        moment = hub.send(device, scan_at())["time"]
        hub.call("PUT", f"devices/{device}/type", {"type": kind})
    assert {one["type"] for one in hub.get("register")} == {"Trolley"}
    for answer in (hub.get("devices", type="trolley"), hub.get("history", at=moment + 0.01, type="Trolley")):
        assert {one["device"] for one in answer} - {"cart"} == {"tea"}
    for path in ("history.csv", "register.csv"):
        text = hub.owner.get(f"/api/{path}?type=Trolley").text
        assert "cart" in text and "phone" not in text
        assert "cart" not in hub.owner.get(f"/api/{path}?type=bed").text
    assert hub.owner.put("/api/devices/nobody/type", json={"type": "bed"}).status_code == 404


def test_what_was_heard_outlasts_a_restart_and_is_erased_with_the_device(start_hub):
    hub = start_hub()
    take(hub, f"name,type,id\nbed,bed,{A}\ncot,bed,{B}\nnew,,{C}\nswapped,,{D}\n")
    for name in ("bed", "swapped"):
        hear(hub, name, millivolts=2400)
    hear(hub, "cot")
    hub.until(lambda: all(entries(hub)[name]["heard"] for name in ("bed", "swapped", "cot")))
    hub.call("PATCH", "settings", {"history_days": 0})
    hub.stop()

    hub = start_hub()
    low = {"percent": None, "millivolts": 2400, "low": True}
    states = {name: (one["heard"], one["battery"]) for name, one in entries(hub).items()}
    assert states == {"bed": (True, low), "cot": (True, None), "new": (False, None), "swapped": (True, low)}
    hub.call("DELETE", "devices/bed")
    hub.call("DELETE", "tags/cot")
    hub.call("PUT", "tags/swapped", {"ids": [B]})
    hub.stop()

    hub = start_hub()
    assert {name: (one["type"], one["battery"]) for name, one in entries(hub).items()} == {
        "bed": ("bed", None),
        "new": (None, None),
        "swapped": (None, None),
    }
    assert hub.core.register.type_of("cot") is None


@pytest.mark.parametrize(
    ("readings", "lows"),
    [
        ([{"percent": n} for n in (21, 20, 25, 31, 25)], [False, True, True, False, False]),
        ([{"millivolts": n} for n in (2500, 2499, 2700, 3000, 1400)], [False, True, True, False, False]),
        ([{"percent": 60}, {"millivolts": 2300}], [False, False]),
        ([{"percent": 60, "low": True}, {"percent": 60}, {"low": False}], [True, True, False]),
        ([{"millivolts": 2300, "low": False}], [False]),
    ],
)
def test_the_rule_for_a_low_battery(readings, lows):
    gauge, found = Gauge(None, 0), []
    for reading in readings:
        gauge.add(BatteryReading(**reading), 1)
        found.append(gauge.battery.low)
    assert found == lows


def test_a_figure_that_is_no_longer_told_stops_counting():
    gauge = Gauge(None, 0)
    gauge.add(BatteryReading(percent=5), 0)
    gauge.add(BatteryReading(millivolts=3100), 7200)
    assert (gauge.battery.percent, gauge.battery.low) == (None, False)


@pytest.mark.parametrize("way", ["direct", "broker", "own tag file"])
def test_a_battery_comes_through_listen_in_frames_that_hold_no_id(start_hub, start_pi, broker, way):  # noqa: F811
    hub = start_hub(mqtt=broker.url, receivers=True)
    hub.call("PUT", "tags/bed", {"ids": [EDDYSTONE_ID]})
    own = ("listen", "--tag-file", hub.folder / "tags.txt", "--device", "hall")
    options = () if way == "direct" else ("--mqtt", broker.url)
    pi = start_pi(hub, "hall", *options, **({"command": own} if way == "own tag file" else {}))

    def send(payload):
        frame = bytes.fromhex(payload.partition("aafe")[2])
        pi.bluez.devices = [Device(A.upper(), -60, service_data={EDDYSTONE: frame})]

    send(UID)
    hub.until(lambda: entries(hub)["bed"]["heard"])
    send(tlm(2950))
    assert hub.until(lambda: entries(hub)["bed"]["battery"])["millivolts"] == 2950

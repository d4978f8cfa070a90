"""The hub's anchors: their routes, their file, and the changes of a site that reach them."""

import csv
import io
import zipfile

import pytest

from edgeloc_hub.anchors.table import AnchorTable
from edgeloc_train.anchors.reading import read_anchors
from edgeloc_train.readers import ReadOptions
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.simulation.plan import draw_plan

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]


@pytest.fixture
def hub(empty_hub, monkeypatch):
    monkeypatch.setattr(empty_hub.core.teaching, "step", lambda: None)
    return empty_hub


def anchors(hub):
    given = ({key: value for key, value in one.items() if value is not None} for one in hub.get("anchors"))
    return {one.pop("id"): one for one in given}


def test_anchors_are_put_patched_and_removed_and_outlast_a_restart(hub, start_hub):
    hub.call("PUT", "anchors/AA-BB-CC-DD-EE-01", {"room": "Hall", "floor": -1, "x": 1.5, "y": -2})
    hub.call("PUT", "anchors/a%2Fb", {"room": "den"})
    hub.call("PATCH", "anchors", [{"id": "aa:bb:cc:dd:ee:01", "floor": 2}, {"id": "new", "room": "hall "}])
    hub.call("DELETE", "anchors/a%2Fb")
    assert hub.owner.delete("/api/anchors/gone").status_code == 404
    hub.stop()
    assert anchors(start_hub()) == {
        "aa:bb:cc:dd:ee:01": {"floor": 2, "room": "Hall", "x": 1.5, "y": -2},
        "new": {"room": "Hall"},
    }


@pytest.mark.parametrize(
    "changes",
    [
        [{"id": "a", "x": 1}],
        [{"id": "a", "x": None}],
        [{"id": " "}],
        [{"id": "a"}, {"id": "A"}],
        [{"room": "x"}],
    ],
)
def test_a_bad_change_is_refused_whole(hub, changes):
    assert hub.owner.patch("/api/anchors", json=[{"id": "b"}, *changes]).status_code in (400, 422)
    assert not anchors(hub)


def test_a_hand_edit_is_taken_up_and_kept_as_it_was_typed(hub):
    path = hub.folder / "anchors.csv"
    path.write_bytes("\ufeffID;Note;Room;X;Y\r\n# upstairs\r\nKitchen;by the tap;Küche;1,50;2\r\n".encode())
    hub.call("PATCH", "anchors", [{"id": "kitchen", "floor": 1}, {"id": "hall", "x": 0.5, "y": 3}])
    assert anchors(hub)["kitchen"] == {"floor": 1, "room": "Küche", "x": 1.5, "y": 2}
    assert path.read_bytes().decode().splitlines() == [
        "\ufeffID;Note;Room;X;Y;floor",
        "# upstairs",
        '"Kitchen";"by the tap";"Küche";"1,50";"2";"1"',
        '"hall";"";"";"0,5";"3,0";""',
    ]


@pytest.mark.parametrize(
    ("title", "separator", "encoding"),
    [("sep=;\r\n", ";", "utf-8"), ("Our radios,,,,\r\n\r\n", ",", "utf-8-sig"), ("", "\t", "utf-16")],
)
def test_a_spreadsheets_file_is_read_as_train_reads_it(hub, title, separator, encoding):
    rows = "Area|ID|Level|X (m)|Y (m)\r\nKüche|a|1|1.5|2\r\nHall|b|0|7|3\r\n".replace("|", separator)
    (path := hub.folder / "anchors.csv").write_bytes((title + rows).encode(encoding))
    assert anchors(hub)["a"] == {"floor": 1, "room": "Küche", "x": 1.5, "y": 2}
    hub.call("PATCH", "anchors", [{"id": "b", "room": "Den"}])
    assert path.read_bytes().decode("utf-8-sig") == title + rows.replace("Hall", "Den")
    assert list(read_anchors(path, ReadOptions()).items) == hub.core.anchors.all


@pytest.mark.parametrize(
    "table",
    [
        "Receiver,Room,X,Y,Kind\n,,m,m,\na,hall,1,2,AP\nb,den,3,4,\nTotal,,4,6,\n",
        "Room;MAC address;X;Y;Kind\nhall;a;1;2;Access-Point\nSubtotal;1\nden;b;3;4;\nGrand total;2;4;6;\n",
        'name room x y kind\na hall 1 2 ap\n# a note, with a comma\nb den 3 4 ""\nSum\n',
    ],
)
def test_the_hub_and_train_take_the_same_names_and_no_totals(hub, table):
    (path := hub.folder / "anchors.csv").write_text(table)
    assert anchors(hub) == {
        "a": {"room": "hall", "x": 1, "y": 2, "kind": "access point"},
        "b": {"room": "den", "x": 3, "y": 4},
    }
    hub.call("PUT", "anchors/c", {"x": 5, "y": 0})
    assert table.splitlines()[-1] in path.read_text().replace('"', "")
    assert list(read_anchors(path, ReadOptions()).items) == hub.core.anchors.all
    assert AnchorTable.parse(path.read_bytes(), path).anchors == hub.core.anchors.all


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"id,Zimmer\na,hall\n",
        b"id,x,y\na,1,\n",
        b"id,room\na,b\nA,c\n",
        b"id,room\na,K\xfcche\n",
        b"id,room\na,b,c\n",
        b'id,x,y\na,"1,200",3\n',
    ],
)
def test_a_bad_edit_changes_nothing_and_is_never_overwritten(hub, content):
    hub.call("PUT", "anchors/a", {"room": "hall"})
    (path := hub.folder / "anchors.csv").write_bytes(content)
    assert anchors(hub) == {"a": {"room": "hall"}} and "anchor_file" in hub.problems()
    for refused in (
        hub.owner.put("/api/anchors/b", json={"room": "den"}),
        hub.owner.post("/api/survey/rename", json={"room": "hall", "name": "lobby"}),
    ):
        assert refused.status_code == 409 and "anchors.csv" in refused.text
    assert path.read_bytes() == content
    path.write_text("id,room\na,den\n")
    assert anchors(hub) == {"a": {"room": "den"}} and "anchor_file" not in hub.problems()


def test_names_stay_text_in_a_spreadsheet_and_in_a_backup(hub, start_hub):
    rooms = {"=a": "=1+1", "b": "'@home", "c": "x;=2", "# d": "-"}
    hub.call("PATCH", "anchors", [{"id": name, "room": room} for name, room in rooms.items()])
    text = zipfile.ZipFile(io.BytesIO(hub.owner.get("/api/backup").content)).read("anchors.csv").decode()
    cells = [cell for row in csv.reader(text.splitlines()) for cell in row]
    assert "'=1+1" in cells and '"x;=2"' in text and not any(cell.startswith(tuple("=+-@")) for cell in cells)
    hub.stop()
    assert {name: one["room"] for name, one in anchors(start_hub()).items()} == rooms


def test_a_renamed_or_deleted_room_reaches_its_anchors(hub):
    zone = hub.call("POST", "zones", {"name": "hall", "kind": "room", "floor": 0, "polygon": SQUARE})
    hub.call("PATCH", "anchors", [{"id": f"on-{floor}", "floor": floor, "room": "hall"} for floor in (0, 1)])
    hub.call("POST", "survey/rename", {"floor": 0, "room": "hall", "name": "lobby"})
    assert anchors(hub) == {"on-0": {"floor": 0, "room": "lobby"}, "on-1": {"floor": 1, "room": "hall"}}
    hub.call("DELETE", f"zones/{zone['id']}")
    assert anchors(hub)["on-0"] == {"floor": 0}
    assert [room["room"] for room in hub.get("status")["rooms"]] == ["hall"]


def test_anchors_move_with_their_plan_and_keep_their_rooms_without_it(hub):
    plan = hub.call("POST", "plans?floor=0", draw_plan(SimulatedSite(width=10, depth=10), 0))
    hub.call("PUT", "anchors/a", {"floor": 0, "room": "hall", "x": 1, "y": 1})
    hub.call("PUT", "anchors/b", {"floor": 0, "x": 2, "y": 2})
    hub.call("PUT", f"plans/{plan['id']}/floor", {"floor": 3})
    hub.call("DELETE", f"plans/{plan['id']}")
    assert anchors(hub) == {"a": {"floor": 3, "room": "hall"}, "b": {"floor": 3, "x": 2, "y": 2}}


def test_a_renamed_receiver_is_one_anchor_under_either_name(hub):
    hub.call("PUT", "anchors/pantry", {"room": "pantry", "floor": 1})
    hub.call("PATCH", "settings", {"renamed": {"pantry": "larder"}})
    hub.call("PATCH", "anchors", [{"id": "larder", "room": "store"}])
    assert anchors(hub) == {"pantry": {"floor": 1, "room": "store"}}
    hub.call("DELETE", "anchors/larder")
    assert not anchors(hub)


def test_a_receiver_can_be_placed_before_any_tag_is_named(hub):
    hub.call("POST", "packets", [{"receiver": "porch", "device": "c4:00:00:00:00:01", "rssi": -70}])
    assert [(one["receiver"], one["silent"]) for one in hub.get("status")["receivers"]] == [("porch", False)]
    assert not hub.get("devices")

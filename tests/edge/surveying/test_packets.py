"""Surveys of packets, made from files."""

import json

import pytest
from click.testing import CliRunner

from edgeloc.cli import main

KEY = "ec0234a357c8ad05341010a60a397d9b"


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.jsonl"

    def run(*arguments, given=None):
        if given is not None:
            (tmp_path / "in.jsonl").write_text("".join(json.dumps(line) + "\n" for line in given))
            arguments += ("--input", tmp_path / "in.jsonl")
        result = CliRunner().invoke(main, ["survey", str(path), *map(str, arguments)], catch_exceptions=False)
        result.reports = [json.loads(line) for line in result.stdout.splitlines()]
        result.lines = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
        return result

    return run


def packets(seconds, device="cart", every=1, **labels):
    return [
        {"time": 1e9 + second, "receiver": receiver, "device": device, "rssi": -60} | labels
        for second in range(0, seconds, every)
        for receiver in ("hall", "den")
    ]


def test_packets_are_labelled_listed_renamed_dropped_and_restored(survey):
    state = {"receiver": "attic", "online": False}
    stored = survey("--room", "kichen", given=[state, *packets(5)])
    assert stored.lines[0] == state and stored.reports[0]["packets"] == 10
    visit = stored.lines[1]["visit"]
    assert stored.lines[1:] == packets(5, room="kichen", visit=visit)
    survey("--x", 1, "--y", 2, given=[{"receiver": "hall", "packets": packets(2)[::2]}])
    assert survey("--room", "kichen", "--rename", "kitchen").reports[0]["packets"] == 10
    listed = survey("--list").reports
    assert listed == [
        {"room": "kitchen", "scans": 0, "packets": 10},
        {"x": 1, "y": 2, "scans": 0, "packets": 2},
    ]
    dropped = survey("--drop", "--room", "kitchen")
    assert dropped.reports[0]["packets"] == 10 and len(dropped.lines) == 3
    assert survey("--restore").lines[3:] == packets(5, room="kitchen", visit=visit)


def test_slow_receivers_get_longer_to_make_up_the_count(survey):
    fast = survey("--room", "a", "--count", 5, given=packets(100)).lines
    slow = survey("--room", "b", "--count", 5, given=packets(100, every=5)).lines[len(fast) :]
    assert 8 <= fast[-1]["time"] - 1e9 <= 12 and 20 <= slow[-1]["time"] - 1e9 <= 30


def test_the_start_of_a_stay_among_running_means_does_not_count(survey):
    lines = survey("--room", "a", "--count", 5, given=packets(100, every=5, rssi=-60.25)).lines
    assert 35 <= lines[-1]["time"] - 1e9 <= 45


def test_a_room_is_not_put_on_two_tags_that_share_only_a_floor(survey):
    both = packets(3, floor=1) + packets(3, "keys", floor=1)
    refused = survey("--room", "hall", given=both)
    assert refused.exit_code == 1 and "--device" in refused.stderr and not refused.lines
    assert len(survey("--building", "north", given=both).lines) == len(both)


def test_one_label_is_never_put_on_two_tags(survey):
    both = packets(3) + packets(3, "keys")
    refused = survey("--room", "hall", given=both)
    assert refused.exit_code == 1 and "--device" in refused.stderr and not refused.lines
    assert {line["device"] for line in survey("--room", "hall", "--device", "keys", given=both).lines} == {
        "keys"
    }
    assert "nothing of wallet" in survey("--room", "hall", "--device", "wallet", given=both).stderr


def test_unlabelled_packets_are_kept_only_among_labelled_ones(survey):
    refused = survey(given=packets(2))
    assert refused.exit_code == 1 and "no label" in refused.stderr and not refused.lines
    lines = survey(given=packets(1) + packets(1, room="hall") + packets(1)).lines
    assert [line.get("room") for line in lines] == [None, None, "hall", "hall", None, None]


def test_neither_a_key_nor_a_passer_by_is_stored(survey, tmp_path):
    given = [*packets(1, f"irk:{KEY}"), *packets(1, KEY, rssi="loud")]
    result = survey("--room", "hall", given=given)
    assert result.exit_code == 1 and KEY not in result.output and not result.lines
    (tmp_path / "tags").write_text(f"watch = {KEY}")
    given += packets(1, "c3:00:00:00:00:01")
    lines = survey("--room", "hall", "--tag-file", tmp_path / "tags", given=given).lines
    assert [line["device"] for line in lines] == ["watch", "watch"]

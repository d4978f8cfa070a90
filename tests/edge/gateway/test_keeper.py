"""The file of ``watch --keep-scans``."""

import errno
import json
import os
from dataclasses import replace

import pytest
from click.testing import CliRunner

from edgeloc import Scan
from edgeloc.cli import main
from edgeloc.gateway.sample import DAY
from edgeloc.gateway.sinks import keeper
from edgeloc.gateway.sinks.keeper import Keeper, read_sample


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kept.jsonl"


def stored(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def numbered(n):
    return Scan({f"ap{n}": -50})


@pytest.fixture
def replay(model_path, path):
    def run(scans, *arguments):
        lines = "".join(json.dumps(scan.to_json()) + "\n" for scan in scans)
        command = ["watch", "--model", model_path, "--input", "-", *(arguments or ("--keep-scans", path))]
        result = CliRunner().invoke(main, list(map(str, command)), input=lines)
        assert isinstance(result.exception, SystemExit | None)
        return result

    return run


@pytest.fixture
def gateway(stepped, path):
    return lambda: stepped(keep_scans=path, interface="wlan0")


def test_sigterm_saves_a_private_sample_that_health_reads(watch, radio, eventually, path, model_path):
    config = path.with_name("edgeloc.toml")
    config.write_text('keep_scans = "kept.jsonl"\ndevice = "cart"\ninterval = 0.05\n')
    run = watch("--config", config, PATH=str(radio))
    eventually(lambda: len(run.fixes()) > 8)
    assert not path.exists()
    assert run.stop() == 0
    assert [record["device"] for record in stored(path)] == ["cart"] * 7
    assert all(record["time"] > 1e9 for record in stored(path))
    assert path.stat().st_mode & 0o077 == 0
    result = CliRunner().invoke(main, ["health", str(path), "--model", str(model_path)])
    assert result.exit_code == 0 and json.loads(result.stdout)["scans"] == 7


def test_tags_and_unknown_scans_are_kept_and_the_cache_is_not(gateway, scans, path):
    run = gateway()
    for scan in (scans(1)[0], None, replace(numbered(1), device="tag", time=5)):
        run.step(1, scan)
    assert run.fixes[-1].status == "unknown" and run.close()
    assert [(record["device"], record["time"]) for record in stored(path)] == [("own", 1.7e9), ("tag", 1.7e9)]


def test_restarts_and_a_jumping_clock_change_neither_the_order_nor_the_periods(gateway, path):
    for boot, wall in enumerate([4e9, 0, 1.7e9]):
        run = gateway()
        for n in range(2 * boot, 2 * boot + 2):
            run.clocks.wall = wall + (-1) ** n * 1e8
            run.step(0.4 * DAY, numbered(n))
        run.close()
    assert [list(record["readings"]) for record in stored(path)] == [[f"ap{n}"] for n in range(6)]
    assert [len(period.scans) for period in read_sample(path)] == [2, 2, 2]


def test_time_goes_on_over_restarts_though_no_new_scan_was_worth_keeping(gateway, path):
    for _ in range(3):
        run = gateway()
        run.step(0.4 * DAY, numbered(0))
        run.close()
    assert [period.first_day for period in read_sample(path)] == [0, 1]


def test_a_week_takes_few_writes_and_silence_none(path, monkeypatch):
    writes = []
    monkeypatch.setattr(keeper, "write_atomically", lambda *_: writes.append(now))
    kept = Keeper(path, [], 0)
    for now in range(0, 14 * DAY, 600):
        if now < 7 * DAY:
            kept.add(numbered(now), now)
        kept.save_if_due(now)
    assert writes[0] <= 600 and 7 * 4 <= len(writes) <= 7 * 4 + 6


def test_a_failed_write_keeps_the_fixes_the_old_file_and_the_scans(gateway, path, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(keeper._log.parent, "propagate", True)
    run = gateway()
    run.step(DAY, numbered(0))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        run.step(DAY, numbered(1))
        run.step(1, numbered(2))
    assert "No space left" in caplog.text and len(run.fixes) == 3
    assert len(stored(path)) == 1 and os.listdir(path.parent) == [path.name]
    assert run.close() and len(stored(path)) == 3


def test_a_folder_that_is_missing_costs_no_fix(replay, scans, tmp_path):
    result = replay(scans(3), "--keep-scans", tmp_path / "no/such.jsonl")
    assert result.exit_code == 1 and len(result.stdout.splitlines()) == 3
    assert "folder is missing" in result.stderr and "were not saved" in result.stderr


SAMPLE_LINE = b'{"readings":{"a":-50},"kept":[0,1]}\n'
OTHERS = [
    b'{"room": "hall", "readings": {"a": -50}}\n',
    b'{"readings": {"a": -50}, "time": 1}\n',
    SAMPLE_LINE + b'{"room": "hall", "readings": {"a": -50}, "kept": [0, 2]}\n',
    b"room,a\nhall,-50\n",
    b'keep_scans = "kept.jsonl"',
]


@pytest.mark.parametrize("content", [*OTHERS, "the model"])
def test_a_file_of_another_kind_is_refused_at_the_start(replay, scans, path, content, model_path):
    path.write_bytes(content := model_path.read_bytes() if content == "the model" else content)
    result = replay(scans(3))
    assert result.exit_code == 1 and "not a sample" in result.stderr and path.read_bytes() == content


def test_a_file_that_is_put_there_later_is_left_alone_too(gateway, path):
    run = gateway()
    run.step(DAY, numbered(0))
    path.write_bytes(OTHERS[0])
    run.step(DAY, numbered(1))
    assert not run.close() and path.read_bytes() == OTHERS[0] and len(run.fixes) == 2


def test_a_garbled_line_costs_only_itself(replay, path):
    path.write_bytes(SAMPLE_LINE + b'{"readings":{"b\xff\0\0\n' + SAMPLE_LINE.replace(b'"a"', b'"c"'))
    result = replay([numbered(0)])
    assert result.exit_code == 0 and "skipped 1 line" in result.stderr
    assert [list(record["readings"]) for record in stored(path)] == [["a"], ["c"], ["ap0"]]


def test_a_replay_takes_its_periods_from_steps_in_each_devices_times(replay, path):
    times = [("a", 0), ("b", 2e9), ("a", 1), ("b", 2e9 + 1), ("a", 1e9), ("a", 5), ("a", 5 + DAY)]
    replay([replace(numbered(n), device=device, time=time) for n, (device, time) in enumerate(times)])
    assert [len(period.scans) for period in read_sample(path)] == [4, 2, 1]


def test_the_sample_is_not_replayed_into_itself(model_path, path):
    path.write_bytes(SAMPLE_LINE)
    arguments = ["watch", "--model", model_path, "--input", path, "--keep-scans", path]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 2


def test_a_device_can_be_erased_from_the_file(path):
    kept = Keeper(path, [], 0)
    for n, device in enumerate("abab"):
        kept.add(replace(numbered(n), device=device), n * DAY)
    assert kept.forget("a") and [record["device"] for record in stored(path)] == ["b", "b"]
    assert kept.forget(None) and read_sample(path) == []

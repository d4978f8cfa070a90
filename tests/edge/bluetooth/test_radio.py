"""Real bleak against a stand-in BlueZ."""

import json
import sys

import pytest
from click.testing import CliRunner

from edgeloc.capture.bluetooth import bluez as bluez_module
from edgeloc.capture.bluetooth.radio import BluetoothRadio
from edgeloc.cli import main
from edgeloc.errors import ScanError
from tests.edge.bluetooth.bluez import EDDYSTONE, IBEACON, KEY, ROTATING, UUID, Device, wait_for

FIXED = Device("C3:00:00:12:34:56", -60, manufacturer_data=IBEACON)
PUBLIC = Device("48:87:2D:00:00:01", -70, "public")
PHONE = Device(ROTATING, -50, name="A phone")


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def problem_of(listening):
    try:
        return listening.check() or ""
    except ScanError as error:
        return str(error)


def test_a_scan_holds_beacons_and_no_rotating_address(bluez):
    frame = bytes.fromhex("00e7" + "0102030405060708090a" + "0b0c0d0e0f10")
    bluez.devices = [
        FIXED,
        PUBLIC,
        PHONE,
        Device("1A:00:00:00:00:01", -55),
        Device("F0:00:00:00:00:02", -56, manufacturer_data={0x004C: b"\x12\x02\x00\x01"}),
        Device("5A:00:00:00:00:03", -80, service_data={EDDYSTONE: frame}),
        Device("5A:00:00:00:00:04", -81, manufacturer_data=IBEACON),
        Device("C3:00:00:00:00:05", 127),
        Device("C3:00:00:00:00:06", -127),
    ]
    result, [scan] = run("scan", "--ble", "--no-wifi")
    assert scan["readings"] == {
        "c3:00:00:12:34:56": -60,
        "48:87:2d:00:00:01": -70,
        "eddystone:0102030405060708090a-0b0c0d0e0f10": -80,
        f"ibeacon:{UUID}-1-258": -81,
    }
    assert scan["beacons"] == sorted(scan["readings"]) and not result.stderr
    assert bluez.filters == {"Transport": "le", "DuplicateData": True, "RSSI": -127}


def test_a_survey_of_both_radios_says_which_readings_are_beacons(bluez, radio, tmp_path):
    radio.install("iw")
    bluez.devices = [FIXED, PHONE]
    run("survey", "s.jsonl", "--ble", "--room", "hall", "--count", 2)
    records = [json.loads(line) for line in (tmp_path / "s.jsonl").read_text().splitlines()]
    assert [record["beacons"] for record in records] == [["c3:00:00:12:34:56"]] * 2
    assert all(len(record["readings"]) > 1 for record in records) and bluez.starts == 1


def test_a_device_without_wifi_hears_beacons_and_a_steady_level_is_no_repeat(bluez, radio):
    bluez.devices = [FIXED]
    result, [report] = run("survey", "s.jsonl", "--ble", "--room", "hall", "--count", 2)
    assert (report["stored"], report["repeats"]) == (2, 0) and result.stderr.count("beacons alone") == 1


def test_half_a_scan_is_never_given(bluez, radio):
    bluez.devices = [FIXED]
    radio.install("iw")
    radio.set(replies={"iw": [(255, "", "")]})
    result, scans = run("scan", "--ble")
    assert result.exit_code == 1 and not scans and "--no-wifi" in result.stderr


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (lambda bluez: bluez.power(False), "bluetoothctl power on"),
        (lambda bluez: bluez.plug(False), "plug one in"),
        (lambda bluez: bluez.crash(), "systemctl start bluetooth"),
        (lambda bluez: setattr(bluez, "refusal", "org.freedesktop.DBus.Error.AccessDenied"), "usermod"),
        (lambda bluez: None, "no beacon was heard"),
    ],
)
def test_each_fault_has_its_remedy(bluez, fault, remedy):
    fault(bluez)
    result, _ = run("scan", "--ble", "--no-wifi")
    assert result.exit_code == 1 and remedy in result.stderr


def test_listening_resumes_after_each_kind_of_break(bluez):
    bluez.devices = [FIXED]
    breaks = [
        (bluez.crash, bluez.start),
        (lambda: bluez.plug(False), lambda: bluez.plug(True)),
        (lambda: bluez.power(False), lambda: bluez.power(True)),
    ]
    with BluetoothRadio() as listening:
        for fail, mend in breaks:
            wait_for(listening.take)
            fail()
            wait_for(lambda: problem_of(listening))
            listening.take()
            mend()
            wait_for(lambda: not problem_of(listening))
        wait_for(listening.take)
    assert bluez.starts == 4


def test_a_long_silence_starts_the_scan_again_without_a_complaint(bluez, monkeypatch):
    monkeypatch.setattr(bluez_module, "LONGEST_SILENCE", 0.2)
    with BluetoothRadio() as listening:
        wait_for(lambda: bluez.starts >= 3)
        assert not problem_of(listening)


def test_without_the_extra_the_error_says_how_to_install_it(bluez, monkeypatch):
    monkeypatch.delitem(sys.modules, bluez_module.__name__)
    monkeypatch.delattr("edgeloc.capture.bluetooth.bluez")
    monkeypatch.setitem(sys.modules, "bleak", None)
    result, _ = run("scan", "--ble")
    assert result.exit_code == 1 and "needs the 'ble' extra" in result.stderr


def test_doctor_counts_the_packets_of_each_tag(bluez, tmp_path):
    (tmp_path / "tags").write_text(f"watch = irk:{KEY}\nkeys = c3:00:00:00:00:09\n")
    bluez.devices = [PHONE]
    result, findings = run("doctor", "--ble", "--no-wifi", "--tag-file", tmp_path / "tags")
    found = [(one["check"], one["status"]) for one in findings[2:-1]]
    assert found == [("bluetooth", "ok"), ("packets", "ok"), ("tag", "ok"), ("tag", "warn")]
    assert findings[4]["detail"].startswith("watch: ") and "not heard: keys" in findings[5]["detail"]
    assert result.exit_code == 0 and KEY not in result.output


def test_doctor_notices_that_repeats_do_not_arrive(bluez):
    bluez.devices, bluez.period = [FIXED], 3600
    _, findings = run("doctor", "--ble", "--no-wifi")
    assert findings[3]["status"] == "warn" and "drops repeated packets" in findings[3]["detail"]


def test_doctor_fails_on_bluetooth_only_if_asked_about_it(bluez, radio):
    radio.install("iw")
    bluez.power(False)
    for options, status in {(): "warn", ("--ble",): "fail"}.items():
        assert [one["status"] for one in run("doctor", *options)[1] if one["check"] == "bluetooth"] == [
            status
        ]

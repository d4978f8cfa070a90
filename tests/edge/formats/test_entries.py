"""One rule finds the readings in any program's JSON."""

import json

import pytest

from edgeloc import ScanError, parse_scan

A, B, C = (f"02:00:5e:10:00:0{n}" for n in "abc")


@pytest.mark.parametrize(
    "value",
    [
        [{"SSID": "x", "BSSID": A, "level": -50}, {"SSID": "y", "BSSID": B, "level": -60}],
        {"data": {"networks": [{"mac_address": A, "Signal Strength": "-50"}, {"mac": B, "rssi": "-60 dBm"}]}},
        {"device": {"model": "m", "mac": C}, "aps": {A: {"rssi": -50}, f"cafe {B}": {"rssi": -60}}},
        {"aps": {"first": {"address": A, "dbm": -50}, "second": {"id": B, "dbm": -60}}},
        {"rssi": {A: -50, B: -60}, "txPower": {A: -12, B: -8}, "distances": {A: 3.5, B: -0.5}},
        {"group": "g", "fingerprint": {A: -50, B: -60}},
        {"readings": [{"bssid": A, "rssi": -50}, {"bssid": B, "rssi": -60}, {"bssid": C}]},
        {A: -50, B: -60, "seq": 7, "note": "door open", "__location": "den", "timestamp": 1700000000},
        {
            "en0": [
                {"net_bssid": name, "net_signal_noise": f"{dbm} dBm / -92 dBm"}
                for name, dbm in ((A, -50), (B, -60))
            ]
        },
        {
            "s": {
                "wifi": {A: -50},
                "esp": {B: -60},
                "temperature": {"t": -4},
                "compass": {"x": -40},
                "gps": {"longitude": -70.6, "latitude": -33.4},
                "magnetometer": {"mx": -35, "my": -41},
                "filtered": {"speed": 2},
                "on": True,
            }
        },
    ],
)
def test_readings_anywhere(value):
    assert parse_scan(json.dumps(value)).readings == {A: -50, B: -60}


def test_entries_may_have_ids_that_are_no_addresses_or_be_none():
    assert parse_scan('{"heard": [{"beacon": "Door", "rssi": -50}]}').readings == {"door": -50}
    assert parse_scan('{"pose": {"x": 1}, "aps": []}').readings == {}


def test_a_named_beacon_counts_beside_addresses():
    others = {"ble": [{"id": "door", "rssi": -70}], "battery": {"name": "main", "level": 80}}
    scan = parse_scan(json.dumps({"wifi": [{"mac": A, "rssi": -50}]} | others))
    assert (scan.readings, scan.beacons) == ({A: -50, "door": -70}, {"door"})


def test_bluetooth_is_marked_where_the_record_says_so():
    scan = parse_scan(json.dumps({"wifi": [{"mac": A, "rssi": -50}], "ble": [{"mac": B, "rssi": -60}]}))
    assert scan.beacons == {B}
    scan = parse_scan(json.dumps({"s": {"wifi": {A: -50}, "bluetooth": {A: -70, B: -60}}}))
    assert scan.readings == {f"wifi-{A}": -50, f"bluetooth-{A}": -70, B: -60}
    assert scan.beacons == {f"bluetooth-{A}", B}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"group": "g", "errors": [], "networks": [{"ssid": "x", "channel": 6}]}, "not a scan; give"),
        ({"bssid": A, "rssi": -50}, "not a scan; give"),
        ({A: -50, B: "n/a"}, "must be a number"),
        ({A: -50, B: 70}, "percentage"),
        ({"aps": [{"bssid": A, "signal": 70}]}, "not in dBm"),
    ],
)
def test_refusals(value, cause):
    with pytest.raises(ScanError, match=cause):
        parse_scan(json.dumps(value))


@pytest.mark.parametrize(
    "level", [" Ch: 6 -50dB P:0", "\n[D][wifi:9]:   Channel:  6, RSSI: -50 dB, Priority: 0"]
)
def test_later_versions_of_esphome(level):
    log = f"[I][wifi:8]: - 'x' ({A.upper()})[redacted] ▂▄▆█{level}\n[D][wifi:9]: - 'y' ({B}) ▂▄▆█\n"
    assert parse_scan(f"{log}[C][wifi:4]:   Signal strength: -61 dB\n").readings == {A: -50}


def test_airport_without_addresses():
    with pytest.raises(ScanError, match="macOS withheld the BSSIDs"):
        parse_scan("SSID BSSID     RSSI CHANNEL HT CC SECURITY\nhome           -73  6       Y  -- NONE\n")

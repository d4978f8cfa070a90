import contextlib
import io
import json
import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeloc import Scan, ScanError, parse_scan
from edgeloc.formats import read_scans
from edgeloc.formats.records import Record, read_records
from tests.edge.formats.printers import NETWORKS, PRINTERS, READINGS, nmcli_with, printed

FORGED = b"0a:0b:0c:0d:0e:0f"
IMITATIONS = [
    *(b"", b" ", b"--", b"*", b"42", b"\\", b":", b'"', b"\n", b"\r", b"\0", b"\xff\xfe", b"\xe2\x80", b"{}"),
    *(FORGED, FORGED.upper(), b"\n" + FORGED, b"\n" + FORGED + b"  99", b"1 Mb/s  9\n" + FORGED),
    *(b"\nBSS " + FORGED + b"(on x)", b"signal: -10.00 dBm", b"last seen: 99999 ms ago", b"\nscan aborted!"),
    *(
        b"Signal level=-10 dBm",
        b'"\nSignal: -10 dBm\n',
        b"\nCell 9 - Address: x",
        b"Last beacon: 99999ms ago",
    ),
    *(b'",-9,"' + FORGED + b'",', b',-9,"' + FORGED + b'"\n+CWLAP:(', b"\nOK\n", b"\nERROR\n", b"\n{\n"),
    *(
        FORGED + b"\n  b : 99%",
        b"\na1: " + FORGED + b"\nb: 9%",
        b"  54 Mbit/s  99  ",
        b"2462 MHz",
        b"\x1b[0m",
    ),
    *("会議室の無線".encode(), "e\u0301\u2028\x85".encode(), b"BSSID  SIGNAL", b'{"readings": {}}', b"NaN"),
]
SSIDS = st.binary(max_size=32) | st.lists(st.sampled_from(IMITATIONS), max_size=3).map(
    lambda parts: b"".join(parts)[:32]
)


@pytest.mark.parametrize("printer", PRINTERS)
def test_an_ssid_that_imitates_the_format_changes_nothing(printer):
    for ssid in IMITATIONS:
        for index, network in enumerate(NETWORKS):
            networks = [*NETWORKS[:index], replace(network, ssid=ssid), *NETWORKS[index + 1 :]]
            assert parse_scan(printed(printer, networks)).readings == READINGS, ssid


@pytest.mark.parametrize("printer", PRINTERS)
@given(st.lists(SSIDS, min_size=2, max_size=2))
def test_any_ssid_bytes_leave_the_readings_unchanged(printer, ssids):
    networks = [replace(network, ssid=ssid) for network, ssid in zip(NETWORKS, [*ssids, b"x"], strict=True)]
    assert parse_scan(printed(printer, networks)).readings == READINGS


FIELDS = [",".join(names) for names in permutations(("BSSID", "SSID", "SIGNAL"))]
FIELDS += ["IN-USE,BSSID,SSID,SIGNAL", "BSSID,SSID,CHAN,FREQ,SIGNAL"]
LAYOUTS = [nmcli_with(fields, terse) for fields in FIELDS for terse in (True, False)]


@pytest.mark.parametrize("printer", PRINTERS + LAYOUTS)
def test_an_ssid_that_is_alone_or_on_every_network_changes_nothing(printer):
    for ssid in [
        *IMITATIONS,
        b"a\nb",
        b"{}\n",
        b"\n" * 32,
        "e\u0301e\u0301\n".encode(),
        b"0A-0B-0C-0D-0E-0F",
    ]:
        for count, named in ((1, 1), (3, 1), (3, 3)):
            # Without a header, nothing tells these from the column that they imitate.
            is_twin = (ssid == b"42" and named == count) or (ssid == FORGED.upper() and count == 1)
            if is_twin and "terse" in printer.__name__:
                continue
            networks = [replace(network, ssid=ssid) for network in NETWORKS[:named]] + NETWORKS[named:count]
            assert parse_scan(printed(printer, networks)).readings == {n.bssid: n.dbm for n in networks}, ssid


@pytest.mark.parametrize("ssid", [b"42", FORGED.upper()])
def test_a_terse_column_that_may_be_another_is_refused(ssid):
    with pytest.raises(ScanError, match="nmcli -f BSSID,SIGNAL"):
        parse_scan(printed(nmcli_with("SSID,BSSID,SIGNAL", True), [replace(NETWORKS[0], ssid=ssid)]))


def assert_scans_or_our_errors(data):
    items = list(read_scans(io.BytesIO(data), "input"))
    assert items
    for item in items:
        assert isinstance(item, Scan | ScanError)
        if isinstance(item, Scan):
            assert parse_scan(json.dumps(item.to_json(), allow_nan=False)) == item
    assert all(isinstance(item, Record | ScanError) for item in read_records(io.BytesIO(data), "input"))


@settings(max_examples=400)
@given(st.sampled_from(PRINTERS), st.integers(0, 700), st.integers(0, 200), SSIDS)
def test_damaged_output_gives_a_scan_or_our_error(printer, start, length, patch):
    data = printed(printer)
    start %= len(data)
    assert_scans_or_our_errors(data[:start] + patch + data[start + length :])


@given(st.binary(max_size=200), st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b", b"{", b"\0\0"]))
def test_any_bytes_give_a_scan_or_our_error(data, head):
    assert_scans_or_our_errors(head + data)


KEYS = (
    "readings time device s d t l x y room floor bssid rssi results signal wifiAccessPoints macAddress torn"
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([-50, "", FORGED.decode()]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=10,
)


@settings(max_examples=300)
@given(VALUES)
def test_any_json_gives_a_scan_or_our_error(value):
    assert_scans_or_our_errors(json.dumps(value).encode())


def parse_long_runs(size):
    """Runs of what the patterns look for, on which backtracking would take quadratic time."""
    runs = [
        *' \t\n:"\\[{1a@',
        "\\:aa",
        "a:",
        "A  ",
        "SSID ",
        " 1 a",
        "BSS ",
        'ESSID:"',
        "Signal ",
        "1 ",
        '"\n',
    ]
    for head in ["", "{\n", "[", *(printer(NETWORKS) for printer in PRINTERS[:13])]:
        for run in runs:
            with contextlib.suppress(ScanError):
                parse_scan(head + run * (size // len(run)) + "x")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on processor time")
def test_time_grows_linearly():
    """At this size one quadratic pattern takes 10**10 steps, far past the limit on processor time."""
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_CPU, (60, 60));"
        "from tests.edge.formats.test_properties import parse_long_runs; parse_long_runs(100_000)"
    )
    root = __file__.rpartition("tests")[0]
    assert subprocess.run([sys.executable, "-c", program], cwd=root).returncode == 0

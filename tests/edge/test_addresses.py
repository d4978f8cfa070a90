"""An address inside a longer id is that address, and a model knows its scans however either spells them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from edgeloc import Locator, Scan, parse_scan
from edgeloc.model.file import Model, read_model
from edgeloc.scan import KnownIds

A, B = "02:00:5e:10:00:a1", "02:00:5e:10:00:a2"


@pytest.mark.parametrize(
    "name",
    [f"wifi-{A}", f"{A.upper()} (Cafe 5G)", f"Cafe {A}", f"'{A}',", f"{A}:", "mac-02-00-5e-10-00-a1_rssi"],
)
def test_an_address_inside_an_id(name):
    assert parse_scan(json.dumps({name: -50, "ap1": -60})).readings == {A: -50, "ap1": -60}


@pytest.mark.parametrize(
    "name",
    [
        "f7826da6-4fa2-4e98-8024-bc5b71e0893e",
        "f7826da6-4fa2-4e98-8024-bc5b71e0893e:10:20",
        bytes(range(16)).hex("-"),
        f"{A}:07",
        f"{A}f",
        f"{A} {B}",
        "wifi-02005e1000a1",
    ],
)
def test_anything_else_stays_as_written(name):
    assert Scan.from_json({name: -50}).readings == {name: -50}


def test_two_ids_never_become_one():
    scan = Scan.from_json({f"wifi-{A}": -50, f"bluetooth-{A}": -60, f"bluetooth-{B}": -70})
    assert scan.readings == {f"wifi-{A}": -50, f"bluetooth-{A}": -60, B: -70}
    assert scan.beacons == {f"bluetooth-{A}", B}


@pytest.mark.parametrize(
    ("known", "record", "readings"),
    [
        ([f"{A} (a)", f"{A} (b)"], {f"{A} (b)": -50}, {f"{A} (b)": -50}),
        ([f"{A} (a)", f"{A} (b)"], {A: -50}, {f"{A} (a)": -50, f"{A} (b)": -50}),
        ([A, f"{A} (b)"], {f"{A} (b)": -50}, {f"{A} (b)": -50}),
        ([f"{A} (a)"], {f"{A} (a)": -70, f"{A} (b)": -50}, {f"{A} (a)": -70, f"{A} (b)": -50}),
        ([A], {f"{A} (a)": -70, f"{A} (b)": -50}, {A: -50}),
        ([f"wifi-{A}", f"bluetooth-{A}"], {A: -50, B: -60}, {f"wifi-{A}": -50, B: -60}),
        ([f"wifi-{A}", f"bluetooth-{A}"], {"readings": {A: -50}, "beacons": [A]}, {f"bluetooth-{A}": -50}),
    ],
)
def test_a_scan_meets_the_ids_that_a_model_knows(known, record, readings):
    ids = KnownIds(known)
    scan = ids.match(Scan.from_json(record))
    assert scan.readings == readings
    assert ids.match(scan) == scan


def test_a_stored_model_with_longer_ids_knows_its_scans():
    model = read_model(Path(__file__).parent.parent / "data" / "format-1" / "median.edgeloc")
    addresses = [number.to_bytes(6).hex(":") for number in range(1, len(model.manifest.access_points) + 1)]
    names = tuple(f"wifi-{address}" for address in addresses)
    locator = Locator(Model(replace(model.manifest, access_points=names), model.graphs))
    expected = Locator(model).locate(dict.fromkeys(model.manifest.access_points[:5], -60), guess=True)
    assert expected.known == 5
    for ids in (names, addresses):
        readings = dict.fromkeys(ids[:5], -60)
        for scan in (readings, Scan(readings), parse_scan(json.dumps(readings))):
            assert locator.locate(scan, guess=True) == expected

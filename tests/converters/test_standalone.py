"""``edgeloc export``: one ONNX file that gives the locator's fixes, on simulated sites."""

import json
import math
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

from edgeloc import Locator
from edgeloc.cli import main
from edgeloc.model.calibration import Calibration
from edgeloc.site import Frame
from edgeloc_converters.agreement import ExportError
from edgeloc_converters.standalone import export_standalone
from edgeloc_train.methods.options import Options
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train
from edgeloc_train.training.baseline import build_baseline

ROOT = Path(__file__).parents[2]


def run(content, readings, **inputs):
    session = onnxruntime.InferenceSession(content)
    ids = json.loads(session.get_modelmeta().custom_metadata_map["access_points"])
    levels = np.array([readings.get(name, np.nan) for name in ids], np.float32)
    values = session.run(None, {"levels": levels, **inputs})
    return {output.name: value.item() for output, value in zip(session.get_outputs(), values, strict=True)}


def assert_same(got, fix, within=1e-3):
    numbers = [math.nan if value is None else value for value in (fix.x, fix.y, fix.radius, fix.confidence)]
    assert [got["x"], got["y"]] == pytest.approx(numbers[:2], abs=within, rel=0, nan_ok=True)
    assert [got["radius"], got["confidence"]] == pytest.approx(numbers[2:], abs=1e-3, nan_ok=True)
    assert (got["known"], got["room"], got["floor"]) == (fix.status == "ok", fix.room, str(fix.floor))


def changed(model, **fields):
    return replace(model, manifest=replace(model.manifest, **fields))


@pytest.fixture(scope="module")
def exported(model):
    return export_standalone(model)


def test_the_file_gives_the_locators_fixes(exported, locator, site):
    for scan in site.sample(10).scans():
        assert_same(run(exported, scan.readings), locator.locate(scan, guess=True))


def test_strangers_and_silence_are_unknown(exported, locator, site):
    readings = next(site.sample(1).scans()).readings
    crowded = run(exported, readings, other_levels=np.full(300, -30, np.float32))
    assert run(exported, readings)["known"] and not crowded["known"]
    assert_same(run(exported, dict.fromkeys(readings, 100)), locator.locate({"readings": {}}, guess=True))


@pytest.mark.parametrize(
    ("frame", "within"), [(Frame((-7600.0, 4864900.0)), 1e-3), (Frame((13.4, 52.5), degrees=True), 1e-8)]
)
def test_large_coordinates_keep_their_digits(model, site, frame, within):
    moved, scan = changed(model, frame=frame), next(site.sample(1).scans())
    assert_same(run(export_standalone(moved), scan.readings), Locator(moved).locate(scan, guess=True), within)


def test_regions_beacons_and_a_room_without_coordinates(monkeypatch):
    monkeypatch.setattr("edgeloc_train.methods.blend.regions._UNDIVIDED_PLACES", 10)
    site = SimulatedSite(buildings=3, floors=1, width=20.0, depth=10.0)
    survey = site.survey(4, 2)
    unmapped = (survey.building == 1) & (survey.room == "0A2")
    survey = replace(
        survey,
        position=np.where(unmapped[:, None], np.nan, survey.position),
        room=np.where(unmapped, "Küche's location", survey.room),
        beacons=frozenset(site.access_points[::3]),
    )
    model = train(survey, Options("blend"), calibrated=False)
    model = changed(model, baseline=build_baseline(survey))
    assert len(model.manifest.settings["regions"]) == 3
    content, locator, rooms = export_standalone(model), Locator(model), set()
    for x in (5, 65, 75, 135):
        readings = site.scans(0, x, 5, 1, np.random.default_rng(0))[0].readings
        wifi = {name: level for name, level in readings.items() if name not in survey.beacons}
        for some in (readings, wifi):
            assert_same(got := run(content, some), locator.locate(some, guess=True))
            rooms.add((got["building"], got["room"], math.isnan(got["x"])))
    assert {("0", "0A1", False), ("1", "Küche's location", True), ("2", "0A2", False)} <= rooms


def test_a_file_that_disagrees_is_not_written(model, monkeypatch):
    monkeypatch.setattr(Calibration, "growth", lambda *_: 1.05)
    with pytest.raises(ExportError, match="differs"):
        export_standalone(model)


def test_a_model_without_calibration_is_refused(model):
    with pytest.raises(ExportError, match="calibrate=False"):
        export_standalone(replace(model, manifest=replace(model.manifest, baseline={})))


def test_the_command_says_what_it_cannot_export(model_path, tmp_path):
    def export(name, source):
        return CliRunner().invoke(main, ["export", str(tmp_path / name), "--model", str(source)]).output

    stored = {Locator.load(path).manifest.method: path for path in ROOT.glob("tests/data/format-1/*.edgeloc")}
    assert "must end in .onnx" in export("site.edgeloc", model_path)
    assert "train it again" in export("old.onnx", stored["blend"])
    assert "only a blend model" in export("other.onnx", stored["hfml"])
    assert list(tmp_path.iterdir()) == []


def test_the_documented_program_runs_in_node(model_path, locator, site, tmp_path):
    modules = os.environ.get("EDGELOC_NODE_MODULES")
    if not modules or not shutil.which("node"):
        pytest.skip("it needs Node, and EDGELOC_NODE_MODULES naming a node_modules with onnxruntime-web")
    (tmp_path / "node_modules").symlink_to(modules)
    arguments = ["export", str(tmp_path / "site.onnx"), "--model", str(model_path), "--json"]
    ids = json.loads(CliRunner().invoke(main, arguments).stdout)["access_points"]
    scan = next(site.sample(1).scans())
    program = re.search(r"```js\n(.*?)```", (ROOT / "docs/other-runtimes.md").read_text(), re.DOTALL)[1]
    call = f"await locate('site.onnx', {json.dumps(ids)}, {json.dumps(scan.readings)})"
    (tmp_path / "run.mjs").write_text(f"{program}\nconsole.log(JSON.stringify({{...{call}, zone: 0}}));")
    printed = subprocess.run(["node", "run.mjs"], cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    assert_same(json.loads(printed), locator.locate(scan, guess=True))

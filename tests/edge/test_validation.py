"""A model whose parts do not fit together is refused, and a bug in edgeloc is not blamed on the model."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from edgeloc import Locator, ModelError, health
from edgeloc.cli import main
from edgeloc.model.file import read_model

FOLDER = Path(__file__).parent.parent / "data" / "format-1"
MODELS = sorted(path.stem for path in FOLDER.glob("*.edgeloc"))


def stored(name):
    return FOLDER / f"{name}.edgeloc"


def scans(name):
    return [json.loads(line)["scan"] for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


def altered(name, folder, path, value):
    """A copy of a stored model in whose manifest the field at a dotted path has another value."""
    with zipfile.ZipFile(stored(name)) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    record = holder = json.loads(members["manifest.json"])
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        holder = holder[key]
    holder[last] = value(holder[last]) if callable(value) else value
    members["manifest.json"] = json.dumps(record).replace("Infinity", "1e999")
    with zipfile.ZipFile(folder / "altered", "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return folder / "altered"


def shorter(values):
    return values[:-1]


def longer(names):
    return [*names, "one-more", "two-more"]


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("blend", "format_version", 0),
        ("blend", "signal", "sonar"),
        ("blend", "signal", "csi"),
        ("blend", "access_points", []),
        ("blend", "access_points.0", 7),
        ("blend", "places.zones.0.room", ["a"]),
        ("blend", "places.position.0", [0, None]),
        ("blend", "frame.origin.0", np.inf),
        ("blend", "calibration.radius_line", []),
        ("blend", "calibration.radius_cues", [1]),
        ("blend", "calibration.faint_cost", -1),
        ("blend", "settings.fusion.product", shorter),
        ("blend", "settings.fusion.votes", [0] * 5),
        ("blend", "settings.fusion.softness", "soft"),
        ("blend", "settings.regions", []),
        ("blend", "settings.regions.0.0", -1),
        ("blend", "settings.tiles", []),
        ("blend", "settings.tiles.0.region", 2),
        ("dynafips", "access_points", longer),
        ("dynafips", "settings.steps.size.0", 0),
        ("dynafips", "places", lambda p: p | {"zone": p["zone"][1:], "position": p["position"][1:]}),
        ("cascade", "settings.steps.zero", shorter),
        ("cascade", "settings.stages.branches.1.branches.1.zones", [6, 8]),
        ("cascade", "settings.stages.branches.1.branches.1.room", None),
        ("cascade", "settings.stages.branches.1.graph", "absent"),
        ("hfml", "access_points", longer),
        ("hfml", "settings.classes", shorter),
        ("hfml", "settings.classes.0.2", 9),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused_when_loading(tmp_path, name, path, value):
    with pytest.raises(ModelError, match=r"altered: the model (is damaged|lacks its graph)"):
        Locator.load(altered(name, tmp_path, path, value))


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("rooms", "access_points", longer),
        ("rooms", "settings.regions.0", shorter),
        ("cascade", "settings.stages.branches", shorter),
        ("cascade", "settings.stages.branches.0.branches.0.position", "room-0-1"),
        ("cascade-dynafips", "settings.stages.branches.0.zones", [0]),
    ],
)
def test_a_graph_that_does_not_fit_is_refused_when_first_needed(tmp_path, name, path, value):
    with pytest.raises(ModelError, match=r"damaged.*the graph"):
        locator = Locator.load(altered(name, tmp_path, path, value))
        for scan in scans(name):
            locator.locate(scan)


@pytest.mark.parametrize("name", MODELS)
def test_a_bug_in_inference_is_not_reported_as_damage(name):
    locator = Locator.load(stored(name))
    locator.locate(scans(name)[0])
    hear = locator.hear
    locator.hear = lambda scan: replace(hear(scan), levels=None)
    with pytest.raises((TypeError, AttributeError)):
        locator.locate(scans(name)[0])


def test_a_bug_in_health_is_not_reported_as_damage(monkeypatch):
    monkeypatch.setattr(health.Areas, "weights", None)
    with pytest.raises(TypeError):
        health.check_health(read_model(stored("rooms")).manifest, [])


def test_inspect_prints_the_version_of_the_file(model_path):
    for path, version in ((stored("rooms"), 1), (model_path, 3)):
        card = json.loads(CliRunner().invoke(main, ["inspect", "--model", str(path)]).stdout)
        assert card["format_version"] == version

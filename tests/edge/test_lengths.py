"""Positions and lengths on a terminal, and `inspect`."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from edgeloc.cli import card, main, output
from edgeloc.lengths import Lengths
from edgeloc.model.file import write_model
from edgeloc.site import Frame


def rescaled(manifest, factor, **changes):
    """The site in another unit, with a mean error of 2.34 m."""
    expected = {"mean_error": 2.34 * factor, "p90_error": 4.56 * factor, "held_out": "places", "scans": 99}
    places = replace(manifest.places, position=manifest.places.position * factor)
    return replace(manifest, **{"places": places, "card": {"expected": expected}} | changes)


@pytest.fixture
def fix(locator, survey):
    return locator.locate(next(survey.scans()))


@pytest.mark.parametrize(
    ("factor", "unit", "position", "error"),
    [
        (1, None, "x 12.3, y 0.0 within 3.2,", "2.3 in the survey's units, and 9 in 10 within 4.6"),
        (1, "m", "x 12.3, y 0.0 within 3.2 m,", "2.3 m, and 9 in 10 within 4.6"),
        (1e-3, "km", "x 0.0123, y 0.0000 within 0.0032 km,", "0.0023 km, and 9 in 10 within 0.0046"),
        (1e3, "mm", "x 12346, y 0 within 3210 mm,", "2340 mm, and 9 in 10 within 4560"),
    ],
)
def test_the_digits_suit_the_site(model, model_path, fix, capsys, monkeypatch, factor, unit, position, error):
    manifest = rescaled(model.manifest, factor, unit=unit)
    fix = replace(fix, x=12.3456789 * factor, y=-0.0001 * factor, radius=3.21 * factor)
    output.print_fix(fix, True, Lengths.of(manifest))
    assert json.loads(capsys.readouterr().out)["x"] == fix.x
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    output.print_fix(fix, False, Lengths.of(manifest))
    card.print_card(manifest, model_path, False)
    printed = capsys.readouterr().out
    assert position in printed and error in printed


def test_degrees_get_the_digits_of_their_metres(model, fix):
    lengths = Lengths.of(rescaled(model.manifest, 1, frame=Frame((2.0, 41.0), degrees=True)))
    said = output.describe_fix(replace(fix, x=2.123456789, y=41.987654321, radius=3.21), lengths)
    assert "x 2.123457, y 41.987654 within 3.2 m" in said


@pytest.mark.parametrize("odd", [{}, {"expected": 3}, *({"expected": {"mean_error": e}} for e in (0.0, "a"))])
def test_without_a_usual_error_the_size_of_the_site_decides(model, odd):
    decimals = [Lengths.of(rescaled(model.manifest, factor, card=odd)).decimals for factor in (1e3, 1, 1e-3)]
    assert decimals == [0, 1, 4]


def test_inspect_takes_the_file_either_way(model, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGELOC_MODEL", "absent")
    write_model(model, tmp_path / "a.edgeloc")
    path = str(tmp_path / "a.edgeloc")
    for arguments in ([path], ["--model", path]):
        result = CliRunner().invoke(main, ["inspect", *arguments])
        assert json.loads(result.stdout)["model_id"] == model.manifest.model_id
    assert CliRunner().invoke(main, ["inspect", path, "--model", path]).exit_code == 2

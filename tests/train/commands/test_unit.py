import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edgeloc.cli import main
from edgeloc.cli.output import warn
from edgeloc.model.file import read_model
from edgeloc.site import Frame
from edgeloc_train.simulation.demo import survey_lines
from edgeloc_train.unit import with_unit


def edgeloc(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def test_train_records_the_unit(tmp_path, site):
    survey, path = tmp_path / "survey.jsonl", tmp_path / "site.edgeloc"
    survey.write_text(survey_lines(site.sample(2)))
    card = json.loads(edgeloc("train", survey, "-o", path, "--unit", " ft").stdout)
    assert card["unit"] == read_model(path).manifest.unit == "ft"


@pytest.mark.parametrize("unit", ["", "0.5", "m\x1b[2J", "m" * 17])
def test_what_is_no_unit_is_refused_before_training(unit):
    assert edgeloc("train", "survey.jsonl", "--unit", unit).exit_code == 2


def test_each_unit_gives_another_id(model):
    ids = [with_unit(model, unit, warn).manifest.model_id for unit in (None, "m", "ft", "m")]
    assert ids[0] == model.manifest.model_id and ids[1] == ids[3]
    assert len(set(ids)) == 3 and len(set(map(len, ids))) == 1


def test_degrees_and_rooms_alone_take_no_unit(model, capsys):
    places = replace(model.manifest.places, position=model.manifest.places.position * np.nan)
    for change, cause in [({"frame": Frame(degrees=True)}, "in degrees"), ({"places": places}, "no x and y")]:
        other = replace(model, manifest=replace(model.manifest, **change))
        assert with_unit(other, "m", warn).manifest.unit is None
        assert cause in capsys.readouterr().err

"""A batch of scans gets the answers that each scan gets alone. The sites are simulated."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from edgeloc import Locator, Scan, ScanError
from edgeloc.cli import main
from edgeloc.methods.blend import Blend
from edgeloc.model.file import Model, write_model
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train

STORED = sorted((Path(__file__).parent.parent / "data").glob("format-*/*.edgeloc"))
ODD_SCANS = [{}, {"stranger": -50}]


def assert_same_answers(locator, scans):
    batch = locator.analyse_each(scans, guess=True)
    for scan, together in zip(scans, batch, strict=True):
        alone = locator.analyse(scan, guess=True)
        assert together.fix.to_json() == pytest.approx(alone.fix.to_json(), abs=1e-5)
        assert together.estimate.familiarity == pytest.approx(alone.estimate.familiarity, abs=1e-5)
        assert together.estimate.cues == pytest.approx(alone.estimate.cues, abs=1e-5)
        if belief := alone.estimate.belief:
            assert together.estimate.belief.places.tolist() == belief.places.tolist()
            assert together.estimate.belief.probabilities == pytest.approx(belief.probabilities, abs=1e-5)
        else:
            assert together.estimate.belief is None
        if shares := together.estimate.shares:
            places = locator.manifest.places
            by_space = np.bincount(places.space[belief.places], belief.probabilities, len(places.spaces))
            assert shares[1] == pytest.approx(by_space[shares[0]], abs=1e-5)
    assert any(each.estimate.belief for each in batch) or locator.manifest.method != "blend"


def test_scans_of_the_site_and_of_nowhere(locator, site):
    scans = list(site.sample(20).scans())
    assert_same_answers(locator, [*scans[:10], *ODD_SCANS, *scans[10:], scans[0]])


@pytest.mark.parametrize("beacons", [0, 4])
def test_padding_and_offline_receivers_change_no_answer(beacons, monkeypatch):
    site, rng = SimulatedSite(floors=1), np.random.default_rng(0)
    survey = site.survey(5, 3)
    survey = replace(survey, beacons=frozenset(survey.access_points[:beacons]))
    monkeypatch.setattr("edgeloc_train.methods.blend.may_miss_readings", lambda _: True)
    locator, scans = Locator(train(survey, calibrated=False)), []
    for number, scan in enumerate(site.sample(60).scans()):
        names = rng.permutation(list(scan.readings)).tolist()
        kept = {name: scan.readings[name] for name in names[2 : 3 + number % 8]}
        scans.append(Scan(kept, offline=frozenset(names[: number % 3])))
    assert_same_answers(locator, scans)
    assert "region0-batch" in locator.graphs


@pytest.mark.parametrize("scans", [[], ODD_SCANS[:1], ODD_SCANS])
def test_a_batch_may_hold_nothing_to_locate(locator, scans):
    assert [each.fix.status for each in locator.analyse_each(scans)] == ["unknown"] * len(scans)


def test_a_malformed_scan_fails_its_batch(locator, site):
    with pytest.raises(ScanError, match="must be a number"):
        locator.analyse_each([*site.sample(2).scans(), {"ap": "strong"}])


def test_scans_of_several_regions_keep_their_order(monkeypatch):
    monkeypatch.setattr("edgeloc_train.methods.blend.network._MOST_STEPS", 100)
    site = SimulatedSite(buildings=2, width=60, access_points_per_floor=12)
    locator, scans = Locator(train(site.survey(3.3, 1), calibrated=False)), list(site.sample(40).scans())
    regions = [locator.method.run(locator.hear(scan), ["summary"])[0] for scan in scans]
    assert regions not in (sorted(regions), sorted(regions, reverse=True))
    assert_same_answers(locator, scans)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_stored_model(path):
    lines = path.with_suffix(".jsonl").read_text().splitlines()
    assert_same_answers(Locator.load(path), [json.loads(line)["scan"] for line in lines])


@pytest.fixture
def predict(tmp_path):
    def run(model_path, scans):
        (tmp_path / "scans.jsonl").write_text("".join(json.dumps(scan.to_json()) + "\n" for scan in scans))
        return CliRunner().invoke(main, ["predict", str(tmp_path / "scans.jsonl"), "--model", model_path])

    return run


def test_predict_answers_a_long_file_in_batches(predict, model_path, locator, site, monkeypatch):
    scans = list(site.sample(300).scans())
    expected = [pytest.approx(locator.locate(scan).to_json(), abs=1e-5) for scan in scans]
    monkeypatch.setattr(Blend, "estimate", None)
    assert list(map(json.loads, predict(model_path, scans).stdout.splitlines())) == expected


def test_large_scans_make_short_batches(predict, model_path, monkeypatch):
    sizes, analyse_each = [], Locator.analyse_each

    def counted(locator, scans, guess):
        sizes.append(len(scans))
        return analyse_each(locator, scans)

    monkeypatch.setattr(Locator, "analyse_each", counted)
    predict(model_path, [Scan({f"ap{number}": -70 for number in range(4000)})] * 20)
    assert sizes == [5] * 4


def test_a_batch_form_that_does_not_load_is_named_as_damage(predict, model, site, tmp_path):
    write_model(Model(model.manifest, {**model.graphs, "region0-batch": b"junk"}), tmp_path / "broken")
    result = predict(tmp_path / "broken", site.sample(300).scans())
    assert result.exit_code == 1 and "does not load" in result.stderr

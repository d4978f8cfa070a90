"""A region's graph, on a simulated site that is large enough for a shortlist."""

from dataclasses import replace

import numpy as np
import pytest

from edgeloc import Locator
from edgeloc.errors import ModelError
from edgeloc.methods.blend.fusion import Fusion
from edgeloc.methods.blend.region import read_regions
from edgeloc.model.estimate import CUES
from edgeloc.model.file import Model, pack_model
from edgeloc_converters.agreement import ExportError
from edgeloc_converters.blend import experts
from edgeloc_converters.blend.fusion import with_fusion
from edgeloc_converters.values import Value
from edgeloc_train.methods.blend import examples
from edgeloc_train.methods.blend.weighing import DEFAULTS
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train

SITE = SimulatedSite(width=60, access_points_per_floor=12)


@pytest.fixture(scope="module")
def fit():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edgeloc_train.methods.blend.network._MOST_STEPS", 300)
        yield lambda: train(SITE.survey(3.5, 2), calibrated=False)


@pytest.fixture(scope="module")
def listing(fit):
    return fit()


@pytest.fixture(scope="module")
def scans():
    return list(SITE.sample(100).scans())


def test_the_shortlist_changes_few_answers(fit, listing, scans, monkeypatch):
    monkeypatch.setattr(experts, "_MOST_UNLISTED", 10**6)
    listed, whole = (
        [each.analyse(scan).estimate for scan in scans] for each in map(Locator, (listing, fit()))
    )
    assert np.mean([one.space == other.space for one, other in zip(listed, whole, strict=True)]) >= 0.98
    assert (
        np.median(
            [np.hypot(*np.subtract(a.position, b.position)) for a, b in zip(listed, whole, strict=True)]
        )
        < 0.02
    )
    assert np.count_nonzero(listed[0].belief.probabilities) < np.count_nonzero(whole[0].belief.probabilities)
    assert listed[0].belief.probabilities.sum() == pytest.approx(1)


def test_a_crowded_region_is_smaller_and_answers_much_the_same(fit, listing, scans, monkeypatch):
    monkeypatch.setattr(examples, "_CROWDED_READINGS", 5)
    monkeypatch.setattr("edgeloc_train.methods.blend._MOST_FINE_PLACES", 100)
    crowded = fit()
    assert len(pack_model(crowded)) < len(pack_model(listing))
    locators = Locator(crowded), Locator(listing)
    coarse, fine = ([each.analyse(scan) for scan in scans] for each in locators)
    assert locators[0].method.run(coarse[0].heard, ["columns"])[1][0].shape == (1, 48)
    pairs = [(a.estimate, b.estimate) for a, b in zip(coarse, fine, strict=True)]
    assert np.mean([a.space == b.space for a, b in pairs]) >= 0.9
    assert np.median([np.hypot(*np.subtract(a.position, b.position)) for a, b in pairs]) < 1


def test_weights_that_are_put_in_later_are_used(listing, scans):
    settings = listing.manifest.settings
    (region,) = read_regions(listing.manifest.places, settings["regions"], settings["midpoints"])
    weights = np.array(DEFAULTS["weights"]) * np.random.default_rng(0).uniform(
        0, 0.3, (2, len(experts.EXPERTS))
    )
    fusion = DEFAULTS | {"weights": weights, "other_floors": 0.3}
    graphs = {**listing.graphs, "region0": with_fusion(listing.graphs["region0"], region, fusion)}
    locator = Locator(Model(listing.manifest, graphs))
    for result in [*map(locator.analyse, scans[:10]), *locator.analyse_each(scans[:10])]:
        _, (listed, (columns,)) = locator.method.run(result.heard, ["scores", "columns"])
        scores = np.full((len(listed), len(region.points)), -1e6)
        scores[:, columns] = listed
        expected = Fusion.from_json(fusion, CUES).fuse(region, scores, result.estimate.cues)
        assert result.estimate.position == pytest.approx(expected.position, abs=1e-3)
        assert result.estimate.belief.probabilities == pytest.approx(expected.belief.probabilities, abs=1e-4)


def test_a_graph_that_lists_the_wrong_places_is_not_exported(fit, monkeypatch):
    largest = Value.largest
    monkeypatch.setattr(Value, "largest", lambda row, count: largest(0 - row, count))
    with pytest.raises(ExportError, match="the shortlist"):
        fit()


def test_a_batch_whose_padding_counts_is_not_exported(fit, monkeypatch):
    monkeypatch.setattr(Value, "as_weights", lambda value: value)
    with pytest.raises(ExportError, match="the batches"):
        fit()


def test_a_graph_with_more_columns_than_the_manifest_is_refused(listing, scans):
    settings = listing.manifest.settings
    manifest = replace(listing.manifest, settings=settings | {"midpoints": [settings["midpoints"][0][2:]]})
    with pytest.raises(ModelError, match="does not fit the manifest"):
        Locator(Model(manifest, listing.graphs)).locate(scans[0])

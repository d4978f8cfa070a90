"""Each graph against its estimator, on scans that neither the fit nor the export has seen."""

import numpy as np
import onnx
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from edgeloc.model.runtime import Graph
from edgeloc_converters.agreement import ExportError
from edgeloc_converters.learners import export, walks
from edgeloc_converters.learners.export import export_classifier, export_regressor
from edgeloc_converters.learners.knn import NeighboursClassifier
from edgeloc_converters.learners.svm import VotingSVC
from edgeloc_converters.learners.transforms import WholePCA
from edgeloc_train.methods.published.learners import (
    STAGE_LEARNERS,
    defaults,
    fit_classifier,
    fit_regressor,
    fit_spread_forest,
    quietly,
)

RNG = np.random.default_rng(0)
SEEN, UNSEEN = RNG.integers(0, 60, (2, 150, 8)).astype(np.float32)
POINTS = SEEN[:, :2] * 3.0 + RNG.normal(size=(150, 2)) + (500, -900)


def classes(count):
    return (SEEN[:, 0] + SEEN[:, 1]).argsort().argsort() * count // len(SEEN)


def run(content, scans):
    return Graph(content).run({"features": scans})


@pytest.fixture(params=STAGE_LEARNERS)
def learner(request):
    pytest.importorskip(STAGE_LEARNERS[request.param].package, reason="needs the boost extra")
    with quietly(), threadpool_limits(1):
        yield STAGE_LEARNERS[request.param]


@pytest.mark.parametrize("count", [2, 5])
def test_classifiers(learner, count):
    classifier = fit_classifier(learner, defaults(learner.grid), SEEN, classes(count), 0)
    content = export_classifier("stage", classifier, SEEN)
    assert run(content, UNSEEN)[0] == pytest.approx(classifier.predict_proba(UNSEEN), abs=1e-4)
    assert run(content, UNSEEN[:1])[0].shape == (1, count)


@pytest.mark.parametrize("points", [POINTS, POINTS * (1, 0)], ids=["hall", "corridor"])
def test_regressors(learner, points):
    regressor = fit_regressor(learner, defaults(learner.grid), SEEN, points, 0)
    spread_forest = fit_spread_forest(regressor, SEEN, points, 0)
    position, by_tree = run(export_regressor("stage", regressor, spread_forest, SEEN), UNSEEN)
    assert position == pytest.approx(regressor.predict(UNSEEN), abs=0.005)
    assert by_tree[:, 3] == pytest.approx(spread_forest[-1].estimators_[3].predict(UNSEEN), abs=1e-4)


def test_a_threshold_between_neighbouring_floats():
    low = np.float32(1000.00006)
    scans = np.array([[low], [np.nextafter(low, np.float32(2000))]])
    tree = DecisionTreeClassifier().fit(scans, [0, 1])
    assert run(export_classifier("tree", tree, scans[:1]), scans)[0].tolist() == [[1, 0], [0, 1]]


def test_a_forest_does_not_grow_with_its_classes():
    forest = RandomForestClassifier(5, random_state=0).fit(SEEN, np.arange(150) // 2)
    nodes = sum(tree.tree_.node_count for tree in forest.estimators_)
    assert len(export_classifier("forest", forest, SEEN)) < 45 * nodes


def test_neighbours_are_scikit_learns_where_there_is_no_tie():
    ours, theirs = (kind().fit(SEEN, classes(5)) for kind in (NeighboursClassifier, KNeighborsClassifier))
    distances, _ = theirs.kneighbors(UNSEEN, 6)
    clear = UNSEEN[distances[:, 4] < distances[:, 5]]
    assert len(clear) > 100
    assert ours.predict_proba(clear) == pytest.approx(theirs.predict_proba(clear))


def test_the_earlier_of_equally_near_scans_is_the_neighbour():
    scans = np.tile(np.array([[1, 0], [0, 1], [-1, 0], [0, -1]], np.float32), (100, 1))
    knn = NeighboursClassifier(2).fit(scans, np.arange(400))
    centre = np.zeros((1, 2), np.float32)
    for shares in (knn.predict_proba(centre), run(export_classifier("knn", knn, scans), centre)[0]):
        assert np.flatnonzero(shares).tolist() == [0, 1]


@pytest.mark.parametrize("count", [2, 5])
def test_soft_votes_pick_the_class_of_the_plain_svc(count):
    soft = VotingSVC(decision_function_shape="ovo").fit(SEEN, classes(count)).predict_proba(UNSEEN)
    assert np.mean(soft.argmax(axis=1) == SVC().fit(SEEN, classes(count)).predict(UNSEEN)) > 0.95


def test_pca_is_scikit_learns_to_the_nearest_step():
    ours, theirs = WholePCA(0.6).fit(SEEN), PCA(0.6).fit(SEEN)
    difference = ours.transform(UNSEEN) - theirs.transform(UNSEEN)
    assert np.abs(difference - difference.mean(axis=0)).max() < 0.6
    with quietly():
        pipeline = make_pipeline(ours, LogisticRegression()).fit(SEEN, classes(5))
    (shares,) = run(export_classifier("pca", pipeline, SEEN), UNSEEN)
    assert shares == pytest.approx(pipeline.predict_proba(UNSEEN), abs=1e-4)


def test_a_graph_passes_the_checker():
    tree = DecisionTreeClassifier().fit(SEEN, classes(3))
    model = onnx.load_from_string(export_classifier("tree", tree, SEEN))
    onnx.checker.check_model(model, full_check=True)
    assert [output.name for output in model.graph.output] == ["probabilities"]


def test_export_fails_when_a_converter_is_wrong(monkeypatch):
    tree, other = (DecisionTreeClassifier(max_depth=depth).fit(SEEN, classes(5)) for depth in (None, 3))
    convert = export.CONVERTERS["DecisionTreeClassifier"]
    monkeypatch.setitem(
        export.CONVERTERS, "DecisionTreeClassifier", lambda builder, _, row: convert(builder, other, row)
    )
    with pytest.raises(ExportError, match="differs from the original"):
        export_classifier("tree", tree, SEEN)


def test_an_estimator_without_a_converter_is_named():
    with pytest.raises(ExportError, match="GaussianNB"):
        export_classifier("bayes", GaussianNB().fit(SEEN, classes(2)), SEEN)


@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 5}, {"min_samples_split": 10**6}])
def test_a_walked_forest_votes_as_its_estimator_does(monkeypatch, settings):
    monkeypatch.setattr(walks, "FEWEST_NODES", 0)
    forest = RandomForestClassifier(7, random_state=0, **settings).fit(SEEN, classes(9))
    content = export_classifier("forest", forest, SEEN)
    assert b"TreeEnsemble" not in content
    for scans in (UNSEEN, UNSEEN[:1], UNSEEN + 0.5):
        np.testing.assert_allclose(run(content, scans)[0], forest.predict_proba(scans), atol=1e-6)

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from edgeloc import Locator
from edgeloc.errors import SurveyError
from edgeloc_train import LocatorEstimator, PlaceKFold, Survey, train
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.survey.ids import notes_on_ids

SITE = SimulatedSite(floors=1).survey(spacing=5, scans_per_point=2)
X = pd.DataFrame(SITE.dense(np.nan), columns=[name.upper() for name in SITE.access_points])
Y = pd.DataFrame({"room": SITE.room, "x": SITE.position[:, 0], "y": SITE.position[:, 1]})


def quick(**parameters):
    return LocatorEstimator(calibrate=False, **parameters)


def test_a_trained_model_knows_its_scans_and_survives_saving_and_pickling(tmp_path):
    survey = Survey.from_arrays(X.assign(passing=[-80] + [np.nan] * (len(X) - 1)), **Y)
    model, scan = train(survey, "hfml", unit=" ft"), X.iloc[5].dropna().to_dict()
    fix = model.locate(scan)
    assert (fix.status, fix.room, fix.known) == ("ok", Y.room[5], len(scan)) and fix.radius
    assert model.card["scans"] == len(X) and model.notes == ("Dropped 1 access point heard only once.",)
    assert model.evaluate(survey).unit == "ft"
    model.save(tmp_path / "site.edgeloc")
    assert Locator.load(tmp_path / "site.edgeloc").locate(scan) == fix
    assert pickle.loads(pickle.dumps(model)).locate(scan) == fix
    assert model.evaluate(survey).scores.position.mean_error < 5


def test_errors_in_training_name_arguments():
    with pytest.raises(ValueError, match="method must be one of 'blend'"):
        train(SITE, "knn")
    with pytest.raises(ValueError, match="unit must be a name"):
        train(SITE, unit=3)
    with pytest.raises(SurveyError, match='use method="dynafips"'):
        train(Survey.from_arrays(X.fillna(0), signal="csi", **Y))
    with pytest.raises(SurveyError, match="recent, row 0"):
        train(SITE, recent=[{"ap": "loud"}])


def test_a_survey_that_no_live_scan_can_match_gets_a_note():
    assert not notes_on_ids(SITE)
    assert "no live scan" in notes_on_ids(Survey.from_arrays(X.to_numpy(), **Y))[0]


@pytest.mark.parametrize("method", ["blend", "dynafips", "cascade", "hfml"])
def test_any_method_fits_clones_and_pickles(method):
    estimator = clone(quick(method=method))
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    guesses = estimator.fit(X, Y).predict(X[10:14])
    assert list(guesses) == list(Y) and list(guesses.index) == [10, 11, 12, 13]
    assert pickle.loads(pickle.dumps(estimator)).predict(X[10:14]).equals(guesses)
    assert -6 < estimator.score(X[::4], Y[::4]) <= 0


def test_predictions_have_the_form_of_y_whatever_the_form_of_x():
    numbers = pd.factorize(Y.room)[0]
    rooms = quick().fit(X, numbers)
    guesses = rooms.predict(X)
    assert guesses.dtype == numbers.dtype and rooms.score(X, numbers) == np.mean(guesses == numbers) > 0.9
    for same in (X.to_numpy(), X[X.columns[::-1]], X.to_dict("records"), list(SITE.scans())):
        np.testing.assert_array_equal(rooms.predict(same), guesses)
    with pytest.raises(SurveyError, match="X has shape"):
        rooms.predict(X.to_numpy()[:, 1:])
    points = quick(missing=0).fit(X.fillna(0).to_numpy(), SITE.position)
    errors = np.hypot(*(points.predict(X.to_numpy()) - SITE.position).T)
    assert points.score(X.to_numpy(), SITE.position) == pytest.approx(-errors.mean())


@pytest.mark.parametrize(
    ("y", "groups"),
    [
        (Y, None),
        (SITE.position, None),
        (Y.room, SITE.position),
        (Y.room, [str(point) for point in SITE.position]),
        (SITE.position / 1e5 + (11.5, 48.1), None),
    ],
)
def test_no_place_is_on_both_sides_of_a_split(y, groups):
    splits = list(PlaceKFold(4).split(X, y, groups))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(X)))
    for kept, test in splits:
        assert len(test) and not {*map(tuple, SITE.position[kept])} & {*map(tuple, SITE.position[test])}


def test_rooms_alone_are_cut_into_blocks_of_time():
    rooms = ["a"] * 6 + ["b"] * 6
    tests = [test.tolist() for _, test in PlaceKFold(3).split(rooms, rooms)]
    assert sorted(test[:2] for test in tests) == [[0, 1], [2, 3], [4, 5]]
    with pytest.raises(SurveyError, match="n_splits=20"):
        list(PlaceKFold(20).split(rooms, rooms))


def test_model_selection_works():
    scores = cross_val_score(
        quick(method="hfml"), X, Y.room, groups=SITE.position, cv=PlaceKFold(2), scoring="accuracy"
    )
    assert scores.min() > 0.3
    search = GridSearchCV(quick(), {"method": ["cascade", "hfml"]}, cv=PlaceKFold(2), error_score="raise")
    assert -10 < search.fit(X, Y).best_score_ < 0 and search.best_estimator_.model_.locator

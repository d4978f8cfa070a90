"""What labelled scans add to the anchors: evidence for the map, and the part of the site that they cover."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from edgeloc.arrays import Ints, Mask
from edgeloc.site import Space
from edgeloc_train.anchors.evidence import Evidence, covers_room
from edgeloc_train.anchors.radio_map import AnchorMap
from edgeloc_train.anchors.spots import Spots
from edgeloc_train.survey import ScanTable, has_label
from edgeloc_train.survey.places import by_place, find_places, number, sample_places
from edgeloc_train.survey.tables import only

_MOST_SCANS = 1500
_LABEL_WEIGHT = 2.0
"""A labelled spot counts this many times as much as one without labels."""
_COVERING_POINTS = 3
_COVERING_STEPS = 3.0
"""A spot is covered by so many labelled points within so many steps of the grid."""
_CHUNK = 2000


def hears_an_anchor(survey: ScanTable, ids: tuple[str, ...]) -> Mask:
    return np.asarray(np.diff(only(survey.readings, np.isin(survey.access_points, ids)).indptr) > 0)


def labelled_evidence(survey: ScanTable, spots: Spots, ids: tuple[str, ...]) -> Evidence | None:
    """A few scans with only the name of an anchor's room are left out, as they are likely corrections.

    Those come from the room's oddest spots, and would drag the whole room towards its neighbours.
    """
    spaces, anchored = survey.spaces(), {spots.spaces[spot] for spot in np.flatnonzero(spots.is_anchored)}
    odd = {space for space in anchored.intersection(spaces) if not covers_room(survey, space, ids)}
    survey = survey.take(survey.located | np.array([space not in odd for space in spaces], bool))
    if not len(survey):
        return None
    survey = survey.take(by_place(survey))
    place_of = find_places(survey, spots.step).place_of
    rng = np.random.default_rng(0)
    rows = sample_places(place_of, max(_MOST_SCANS // (int(place_of.max()) + 1), 1), rng)
    scans = _with_labels(survey.take(rows), spots, ids).by_spot(place_of[rows])
    return replace(scans, weight=scans.weight * _LABEL_WEIGHT)


def _with_labels(
    survey: ScanTable, spots: Spots, ids: tuple[str, ...], among: Mask | None = None
) -> Evidence:
    allowed, spaces = np.zeros((len(survey), len(spots)), bool), survey.spaces()
    space_of = number(spaces)
    for index, space in enumerate(dict.fromkeys(spaces)):
        rows, agreeing = np.flatnonzero(space_of == index), _agreeing(space, spots, among)
        allowed[rows] = agreeing
        rows, near = rows[survey.located[rows]], np.flatnonzero(agreeing & spots.located)
        if len(rows) and len(near):
            allowed[rows] = False
            allowed[rows, near[KDTree(spots.position[near]).query(survey.position[rows])[1]]] = True
    return replace(Evidence.of(survey, ids), allowed=allowed)


def _agreeing(space: Space, spots: Spots, among: Mask | None) -> Mask:
    """The spots that have this space's labels. A label that none of them has rules out none."""
    agreeing = np.ones(len(spots), bool) if among is None else among
    for name, label in vars(space).items():
        narrower = agreeing & [getattr(other, name) == label for other in spots.spaces]
        if label is not None and narrower.any():
            agreeing = narrower
    return agreeing


def completed(survey: ScanTable, radio_map: AnchorMap, ids: tuple[str, ...]) -> ScanTable:
    """The survey with the labels and the positions that it lacks taken from the map. None is changed."""
    chunks = np.array_split(np.arange(len(survey)), len(survey) // _CHUNK + 1)
    found = np.concatenate([_spot_of(survey.take(rows), radio_map, ids) for rows in chunks])
    spots, located = radio_map.spots, survey.located
    # The scans of one labelled point are all in the space that most of them seem to be in.
    place_of, own_spot = find_places(survey).place_of, found.copy()
    for place in np.unique(place_of[located]):
        found[place_of == place] = np.bincount(own_spot[place_of == place]).argmax()
    labels: dict[str, Any] = {}
    for name in ("building", "floor", "room"):
        given, guessed = getattr(survey, name), [getattr(spots.spaces[spot], name) for spot in found]
        labels[name] = np.where(has_label(given), given, np.array(guessed, object))
    return replace(
        survey, position=np.where(located[:, None], survey.position, spots.answer[found]), **labels
    )


def _spot_of(survey: ScanTable, radio_map: AnchorMap, ids: tuple[str, ...]) -> Ints:
    """For each scan, the spot of its likeliest space that is nearest to its mean position there.

    A room that only the survey knows lies somewhere on the grid, if there is one.
    """
    spots = radio_map.spots
    scans = _with_labels(survey, spots, ids, spots.is_anchored if spots.located.any() else None)
    chances = radio_map.chances(scans, radio_map.powers(scans))
    space = (chances @ (spots.space_of[:, None] == np.arange(spots.space_of.max() + 1))).argmax(axis=1)
    inside, points = spots.space_of == space[:, None], np.nan_to_num(spots.position)
    middles = (chances * inside) @ points / (chances * inside).sum(axis=1, keepdims=True)
    return np.asarray(np.where(inside, cdist(middles, points), np.inf).argmin(axis=1))


def covered_spots(survey: ScanTable, spots: Spots, ids: tuple[str, ...]) -> Mask:
    """Where the survey says enough by itself. Scans without coordinates cover no spot that has them."""
    survey = survey.take(hears_an_anchor(survey, ids))
    covered, spaces = np.zeros(len(spots), bool), survey.spaces()
    for index, space in enumerate(dict.fromkeys(spots.spaces)):
        own = spots.space_of == index
        if spots.located[own].all():
            on_floor = survey.located & (survey.building == space.building) & (survey.floor == space.floor)
            points = np.unique(survey.position[on_floor], axis=0)
            around = KDTree(points).query(spots.answer[own], [_COVERING_POINTS])[0][:, 0]
            covered[own] = (around <= _COVERING_STEPS * spots.step) & (space.room is None or space in spaces)
        else:
            covered[own] = covers_room(survey, space, ids)
    return covered

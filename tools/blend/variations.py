"""Varies a pair at random, so that a few sites stand for many."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from edgeloc_converters.tables import SILENCE
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.augmentation import augment
from edgeloc_train.survey.places import number
from edgeloc_train.survey.preparation import useful_access_points
from edgeloc_train.survey.scale import measure_scale
from edgeloc_train.survey.tables import keep_readings
from tools.blend.pairs import Pair

_FEWEST_SCANS = 16
_ASKED = 200
_STRESSES = (0.6, 0.2, 0.2)
"""The shares of scans that are as recorded, of changed radios, and augmented."""
_REACH = 2.0
"""In scales. A scan that is farther from every surveyed point is from outside the survey."""
_MANY_READINGS = 70
_TWINS = 0.9
"""Two addresses whose levels correlate more than this are taken for one radio."""


def varied(pair: Pair, rng: np.random.Generator) -> Pair | None:
    """The pair may get fewer access points and rooms, and some scans are under stress. None if it is tiny."""
    if rng.random() < 0.2 and len(pair.survey):
        pair = replace(pair, survey=_less_sensitive(pair.survey, rng))
    pair = _usable(_with_fewer_radios(pair, rng))
    if min(len(pair.survey), len(pair.asked)) < _FEWEST_SCANS:
        return None
    scale = measure_scale(pair.survey, 0)
    survey, asked = pair.survey, pair.asked.take(rng.permutation(len(pair.asked))[: 4 * _ASKED])
    if survey.located.any():
        asked = asked.take(_gaps(survey, asked) < _REACH * scale)
        if rng.random() < 0.2:
            survey, asked = _in_rooms([survey, asked], scale * rng.uniform(1.5, 4), rng)
    known = set(survey.spaces())
    asked = asked.take(np.array([space in known for space in asked.spaces()], bool))
    if len(asked) < _FEWEST_SCANS:
        return None
    stress = np.sort(rng.choice(len(_STRESSES), _ASKED, p=_STRESSES))
    elsewhere, asked = asked, asked.take(np.arange(_ASKED) % len(asked))
    recorded, changed, augmented = (asked.take(stress == kind) for kind in range(len(_STRESSES)))
    parts = [
        recorded.readings,
        _with_changed_radios(changed, elsewhere, scale, rng),
        augment(augmented.readings, rng),
    ]
    return Pair(survey, replace(asked, readings=sparse.vstack(parts, format="csr")))


def _usable(pair: Pair) -> Pair:
    """With only the access points that training would keep, and the scans that hear one."""
    useful = useful_access_points(pair.survey)
    tables = (table.keep_access_points(useful) for table in (pair.survey, pair.asked))
    return Pair(*(table.take(np.diff(table.readings.indptr) > 0) for table in tables))


def _less_sensitive(survey: ScanTable, rng: np.random.Generator) -> ScanTable:
    """As a poorer receiver would have taken it, so that later scans hear what the survey did not."""
    levels = survey.readings.data
    kept = rng.normal(levels, 2) > np.quantile(levels, rng.uniform(0.1, 0.4))
    return replace(survey, readings=keep_readings(survey.readings, kept))


def _with_fewer_radios(pair: Pair, rng: np.random.Generator) -> Pair:
    """Very long scans are mostly thinned, which also spares time."""
    readings = pair.survey.readings.nnz / max(len(pair.survey), 1)
    share = rng.uniform(0.25, 1) if rng.random() < 0.3 and readings > 8 else 1.0
    if readings > _MANY_READINGS and rng.random() < 0.75:
        share *= _MANY_READINGS / readings
    kept = rng.random(len(pair.survey.access_points)) < share
    return Pair(pair.survey.keep_access_points(kept), pair.asked.keep_access_points(kept))


def _with_changed_radios(
    scans: ScanTable, others: ScanTable, scale: float, rng: np.random.Generator
) -> sparse.csr_array:
    """As years later: some radios are gone, all have drifted, and some have been moved.

    A moved radio gives the levels that it has in one of the ``others``, a few scales away.
    """
    own, theirs = scans.dense(np.nan), others.dense(np.nan)
    strengths = np.nan_to_num(theirs - SILENCE)
    centred = strengths - strengths.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-6
    radio = (centred.T @ centred + np.eye(own.shape[1]) > _TWINS).argmax(axis=1)
    apart = np.linalg.norm(scans.position[:, None] - others.position, axis=2) / scale
    off_target = np.nan_to_num(np.abs(apart - rng.uniform(1, 8, (len(own), 1)))) + rng.random(apart.shape)

    def for_each_scan(most: float) -> Any:
        return rng.uniform(0, most, (len(own), 1))

    # A site's own radios, which are the loud ones, are often replaced before the neighbours'.
    risk = (strengths.max(axis=0) / np.median(strengths.max(axis=0) + 1)) ** for_each_scan(2)
    is_moved, is_gone = (rng.random(own.shape)[:, radio] < risk * for_each_scan(most) for most in (0.2, 0.45))
    levels = np.where(is_moved, theirs[off_target.argmin(axis=1)], own)
    levels += rng.normal(0, 2, (len(own), 1)) + for_each_scan(3) * rng.standard_normal(own.shape)[:, radio]
    levels[is_gone] = np.nan
    levels = np.where(np.isnan(levels).all(axis=1, keepdims=True), own, levels)
    return sparse.csr_array(np.nan_to_num(np.minimum(levels, -1)).astype(np.float32))


def _gaps(survey: ScanTable, asked: ScanTable) -> Any:
    """How far each asked scan is from the nearest surveyed point of its floor."""
    points = np.column_stack(
        [np.vstack([survey.position, asked.position]), 1e6 * number([*survey.spaces(), *asked.spaces()])]
    )
    return KDTree(points[: len(survey)]).query(points[len(survey) :])[0]


def _in_rooms(tables: list[ScanTable], side: float, rng: np.random.Generator) -> list[ScanTable]:
    """Cut into square rooms, which more often than not lose their coordinates."""
    blank = np.nan if rng.random() < 0.6 else 0.0
    return [
        replace(
            table,
            room=np.array([f"{x},{y}" for x, y in (table.position // side).tolist()], object),
            position=table.position + blank,
        )
        for table in tables
    ]

"""Fits the radius, the confidence and the limit of "unknown" to held-out answers, for every method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from edgeloc.arrays import Floats
from edgeloc.model.calibration import COVERAGE, Calibration, log_odds, log_unfamiliarity
from edgeloc.model.estimate import CUES
from edgeloc.site import Places
from edgeloc_train.methods.base import Stress
from edgeloc_train.survey import ScanTable
from edgeloc_train.training.answers import Answer, count_points
from edgeloc_train.training.holes import hole_discounts

FEWEST_POINTS = 15
"""With fewer held-out points, the error that 9 in 10 stay under is mostly chance."""
FEWEST_SCANS = 20

_SHARES = {Stress.NONE: 0.55, Stress.AUGMENTED: 0.3, Stress.CUT_SHORT: 0.15}
"""How much each kind of held-out scan counts."""
_UNKNOWN_SHARE = 0.01
"""The limit of familiarity refuses this share of the augmented scans. Half of it let in a nearby building."""
_LEAST_LIMIT, _MOST_LIMIT = 0.5, 0.8
"""As shares of the median familiarity. Stray scans in a survey must not switch "unknown" off."""
_AGEING = 2.6
"""A site that ages gets this many times as unfamiliar as its median held-out scan, and must stay known."""
_USUAL_FAMILIARITY = 0.7
"""Stands in for the median familiarity, where too few scans could be held out."""
_SURE_SHARE, _SURE = 0.93, 0.9
"""This share of the scans as they were recorded gets at least this chance of being from a surveyed place."""
_TYPICAL_CHANCE = 0.993
"""And the median scan gets this one."""
_LEAST_UNFAMILIARITY, _LEAST_WIDTH = 0.06, 0.25
"""Scans from a survey of one spot are more alike than any later scans will be."""
_UNSURVEYED_GROWTH = 7.0
_USUAL_RADIUS_CUES, _CUE_PULL = (-0.2, 0.2, 0.0, -0.3, 0.0), 10
"""What the cues do to the radius on most sites, and how many held-out points' worth of evidence that is."""
_LOW_SHARE, _LOW_CUE_PULL = 0.2, 0.2
"""A cue is low where only this share of the scans as recorded have less."""
_CUT_SHORT_MARGIN = 1.06
"""The cues cannot always tell that a scan has lost its strongest readings, so the radius allows for it."""
_FAINT_STRAYS, _SCANS_PER_STRAY = 2, 30
"""So many of the faintest scans may be strays. Any more are a faint place, which must stay known."""
_NEAR_SILENCE_DBM = -80.0
_FAINT_MARGIN_DB = 4.0
"""A scan begins to count as faint when its mean level is this far above that of the survey's faintest."""
_FAINT_MISS_COST = 0.45
"""For each dB under that, it loses this share of its familiarity, times its incompleteness."""
_LOUD_DBM, _MANY_READINGS = -63.0, 20.0
"""A scan with a reading this strong is spared, as is one with so many readings, which is among the radios."""
_CORNER = 0.02
"""The quantile loss has its corner rounded over this width, so that it has a slope everywhere."""


def calibrate(
    answers: Sequence[Answer], places: Places, interpolates: bool = False, of_receivers: bool = False
) -> Calibration:
    """``places`` are the whole survey's. ``interpolates`` says that the method answers between its points."""
    calibration = Calibration(least_familiarity=_least_familiarity(answers))
    # What is "unknown" has no radius or confidence, and so must not shape them.
    known = [a for a in answers if a.estimate.familiarity >= calibration.least_familiarity]
    if not _count_recorded(known):
        return calibration
    cues = [a.estimate.cues for a in known if a.stress == Stress.NONE]
    calibration = replace(calibration, low_cues=tuple(np.quantile(cues, _LOW_SHARE, axis=0).tolist()))
    has_choice = len(places.spaces) > 1
    judged = [a for a in known if a.right is not None] if has_choice else known
    if _count_recorded(judged) >= FEWEST_SCANS:
        curve = _surveyed_curve(known)
        calibration = replace(calibration, surveyed_curve=curve, unsurveyed_growth=_UNSURVEYED_GROWTH)
        if has_choice:
            calibration = _with_confidence(calibration, judged)
    located = [a for a in known if a.error is not None]
    if count_points(answers) >= FEWEST_POINTS and _count_recorded(located):
        discounts = hole_discounts(located, places, of_receivers) if interpolates else 1.0
        calibration = _with_radius(calibration, located, discounts)
    return calibration


def with_faint_level(calibration: Calibration, survey: ScanTable) -> Calibration:
    """Far from the radios all scans look alike, so a scan from the street matches one from the garden.

    It gives itself away by being both faint and incomplete. A weak receiver's scans are only faint.
    """
    counts = np.diff(survey.readings.indptr)
    if survey.signal != "rssi":
        return calibration
    means = survey.readings.sum(axis=1)[counts > 0] / counts[counts > 0]
    faintest = np.sort(means)[min(_FAINT_STRAYS, len(means) // _SCANS_PER_STRAY)]
    level = min(round(float(faintest) + _FAINT_MARGIN_DB, 2), _NEAR_SILENCE_DBM)
    count = float(np.median(counts[counts > 0][means <= np.quantile(means, 0.1)]))
    return replace(
        calibration,
        faint_level=level,
        faint_miss_cost=_FAINT_MISS_COST,
        faint_count=min(count + 1, _MANY_READINGS),
        loud_level=_LOUD_DBM,
    )


def _least_familiarity(answers: Sequence[Answer]) -> float:
    recorded, augmented = (_familiarities(answers, stress) for stress in (Stress.NONE, Stress.AUGMENTED))
    if len(recorded) < FEWEST_SCANS:
        return _LEAST_LIMIT * _USUAL_FAMILIARITY
    usual = float(np.median(recorded))
    limit = np.quantile(augmented, _UNKNOWN_SHARE) if len(augmented) else 0.0
    limit = min(limit, _MOST_LIMIT * usual, 1 - _AGEING * (1 - usual))
    return float(max(limit, _LEAST_LIMIT * usual))


def _surveyed_curve(answers: Sequence[Answer]) -> tuple[float, float]:
    """No survey has scans from unsurveyed places, so the curve is set by how rare a scan is among its own."""
    logs = [log_unfamiliarity(familiarity) for familiarity in _familiarities(answers, Stress.NONE)]
    typical, rare = np.quantile(logs, (0.5, _SURE_SHARE)).tolist()
    slope = float(logit(_SURE) - logit(_TYPICAL_CHANCE)) / max(rare - typical, _LEAST_WIDTH)
    rare = max(rare, typical + _LEAST_WIDTH, float(np.log(_LEAST_UNFAMILIARITY)))
    return float(logit(_SURE)) - slope * rare, slope


def _with_confidence(calibration: Calibration, answers: Sequence[Answer]) -> Calibration:
    """Platt scaling, with the cues. His softened targets keep a survey with no mistake from certainty."""
    inputs = np.column_stack(
        [
            np.ones(len(answers)),
            [log_odds(a.estimate.certainty) for a in answers],
            _terms(calibration, answers),
        ]
    )
    weights, right = _weights(answers), np.array([a.right for a in answers])
    hits, misses = weights[right].sum(), weights[~right].sum()
    target = np.where(right, (hits + 1) / (hits + 2), 1 / (misses + 2))
    start = np.r_[0.0, 1.0, np.zeros(2 * CUES)]

    def loss(curve: Floats) -> tuple[float, Floats]:
        # The pull towards the method's own certainty matters only where the answers say little.
        score, pull = inputs @ curve, curve - start
        value = weights @ (np.logaddexp(0, score) - target * score) + pull @ pull / 2
        return float(value), (weights * (expit(score) - target)) @ inputs + pull

    bounds = [(None, None), (0, None), *[(None, None)] * CUES, *[(None, 0)] * CUES]
    intercept, slope, *cues = minimize(loss, start, jac=True, bounds=bounds).x.tolist()
    return replace(calibration, confidence_curve=(intercept, slope), confidence_cues=tuple(cues))


def _with_radius(
    calibration: Calibration, answers: Sequence[Answer], discounts: Floats | float
) -> Calibration:
    """Quantile regression of the error's log on the spread and the cues."""
    errors, spreads = np.array([(a.error, a.estimate.spread) for a in answers], float).T
    errors *= discounts / np.array([calibration.growth(calibration.surveyed(a.estimate)) for a in answers])
    errors[[a.stress == Stress.CUT_SHORT for a in answers]] *= _CUT_SHORT_MARGIN
    terms, weights = _terms(calibration, answers), _weights(answers)
    weights /= weights.sum()
    typical = float(np.median(spreads) or errors.mean() or 1.0)
    logs = np.log(np.maximum(errors, typical / 1000))
    # The unknowns are the logs of the line's slope and of its base, and then each term's weight.
    usual = np.r_[0, 0, _USUAL_RADIUS_CUES, np.zeros(CUES)]
    pulls = np.r_[0, 0.1, [_CUE_PULL] * CUES, [_LOW_CUE_PULL] * CUES] / max(count_points(answers), 1)

    def loss(guess: Floats) -> tuple[float, Floats]:
        base = typical * np.exp(guess[1])
        over = (logs - guess[0] - np.log(base + spreads) - terms @ guess[2:]) / _CORNER
        value = _CORNER * weights @ (np.logaddexp(0, over) - (1 - COVERAGE) * over)
        slack, pull = weights * (1 - COVERAGE - expit(over)), pulls * (guess - usual)
        slopes = np.r_[slack.sum(), slack @ (base / (base + spreads)), slack @ terms]
        return float(value + pull @ (guess - usual) / 2), slopes + pull

    bounds = [(None, None), (-2, 3), *[(-2, 2)] * CUES, *[(0, 4)] * CUES]
    slope, base, *cues = minimize(loss, usual, jac=True, bounds=bounds).x.tolist()
    line = (typical * math.exp(slope + base), math.exp(slope))
    return replace(calibration, radius_line=line, radius_cues=tuple(cues))


def _familiarities(answers: Sequence[Answer], stress: Stress) -> list[float]:
    """A scan with no known access point is left out, since it is unknown in any case."""
    return [a.estimate.familiarity for a in answers if a.stress == stress and a.estimate.familiarity > 0]


def _count_recorded(answers: Sequence[Answer]) -> int:
    return sum(a.stress == Stress.NONE for a in answers)


def _terms(calibration: Calibration, answers: Sequence[Answer]) -> Floats:
    return np.array([calibration.cue_terms(a.estimate) for a in answers])


def _weights(answers: Sequence[Answer]) -> Floats:
    """Copies of a scan under stress are little new evidence, so the weights sum to the scans as recorded."""
    kinds = np.array([a.stress for a in answers])
    weights: Floats = np.array([_SHARES[a.stress] for a in answers]) / np.bincount(kinds)[kinds]
    return weights * (_count_recorded(answers) / float(weights.sum()))

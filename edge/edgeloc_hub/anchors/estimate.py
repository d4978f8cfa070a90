"""Estimates the error that receivers would give across a floor, before any is bought.

Tags are simulated on the law of path loss, and each is located by the mean of its posterior over the floor.
Unlike a bound from the gradients, that also shows the mirror image which receivers in one line leave open.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgeloc.anchors.path_loss import BLUETOOTH, NOISE_DB, SHADOWING_DB
from edgeloc.arrays import Floats, Ints

_SCATTER_DB = float(np.hypot(SHADOWING_DB, NOISE_DB))
_DRAWS = 48
"""Simulated tags at each spot."""
_MOST_SEARCHED = 120
"""The search for the best further receiver uses this many spots, as places for it and for tags alike."""
_SEARCH_DRAWS = 16
_LEAST_LOG = -35
"""Smaller likelihoods would give subnormal floats, on which a processor is many times slower."""


@dataclass(frozen=True, eq=False)
class PlanPoints:
    """Points in metres, each with the number of its room. Between two rooms there is one wall."""

    points: Floats
    rooms: Ints

    def levels_at(self, spots: "PlanPoints") -> Floats:
        """The mean dBm that receivers here get from a tag at each of those spots, with a row for each."""
        metres = np.linalg.norm(spots.points[:, None] - self.points, axis=2)
        return BLUETOOTH.levels(metres, walls=(spots.rooms[:, None] != self.rooms).astype(float))


def expected_errors(floor: PlanPoints, receivers: PlanPoints) -> Floats:
    """The mean error in metres at each spot of the floor, which the spots must cover evenly."""
    heard, expected = _simulate(receivers.levels_at(floor), _DRAWS, np.random.default_rng(0))
    # The likelihoods of one draw fit the processor's cache, and those of all would not.
    return _errors((_likelihoods(draw, expected) for draw in heard), floor.points)


def best_addition(floor: PlanPoints, receivers: PlanPoints) -> int:
    """The index of the spot where one more receiver lowers the mean error most."""
    chosen = _spread(floor.points, _MOST_SEARCHED)
    few = PlanPoints(floor.points[chosen], floor.rooms[chosen])
    present = _likelihoods(*_simulate(receivers.levels_at(few), _SEARCH_DRAWS, np.random.default_rng(0)))

    def error_with(levels: Floats) -> float:
        # Every place is tried on the same noise, or luck would choose among them.
        heard, expected = _simulate(levels[:, None], _SEARCH_DRAWS, np.random.default_rng(1))
        # One receiver reports few different levels, so the likelihoods of each are worked out once.
        steps = np.rint((heard[..., 0] - heard.min()) * _SCATTER_DB).astype(int)
        reported = heard.min() + np.arange(steps.max() + 1, dtype=np.float32)[:, None] / _SCATTER_DB
        joint = _likelihoods(reported, expected)[steps]
        joint *= present
        return float(_errors(joint, few.points).mean())

    return int(chosen[np.argmin([error_with(levels) for levels in few.levels_at(few).T])])


def _simulate(means: Floats, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The levels heard, by draw, spot and receiver, and those expected. Both are in units of the scatter."""
    # Each receiver's noise is drawn in turn, so adding one leaves that of the others as it was.
    noise = rng.standard_normal((means.shape[1], draws, len(means))).transpose(1, 2, 0)
    # All that is too faint to hear sounds alike.
    heard, expected = (
        ((np.maximum(levels, BLUETOOTH.sensitivity) - BLUETOOTH.level_at_a_metre) / _SCATTER_DB).astype(
            np.float32
        )
        for levels in (means + _SCATTER_DB * noise, means)
    )
    return np.ascontiguousarray(heard), expected


def _likelihoods(heard: Floats, expected: Floats) -> Floats:
    """Of each supposed spot, along the last axis, relative to the likeliest."""
    logs = heard @ expected.T
    logs -= 0.5 * (expected**2).sum(axis=1)
    logs -= logs.max(axis=-1, keepdims=True)
    return np.asarray(np.exp(logs.clip(_LEAST_LOG, out=logs), out=logs))


def _errors(draws: Iterable[Floats], points: Floats) -> Floats:
    """Each draw has the likelihoods by true spot and supposed spot."""
    centred = (points - points.mean(axis=0)).astype(np.float32)
    terms = np.column_stack([centred, np.ones_like(centred[:, 0])])
    sums = np.array([likelihoods @ terms for likelihoods in draws])
    found = sums[..., :2] / sums[..., 2:]
    return np.asarray(np.linalg.norm(found - centred, axis=2).mean(axis=0), float)


def _spread(points: Floats, most: int) -> Ints:
    """Indices of points that cover the rest evenly: each is the farthest from those before it."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    while len(chosen) < min(most, len(points)):
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)

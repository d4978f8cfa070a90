"""Maps each fixed receiver's level by a log-distance path loss model, with its residuals kriged."""

import numpy as np
from scipy.spatial.distance import cdist

from edgeloc.arrays import Floats, Ints
from edgeloc.site import Places
from edgeloc_converters.blend.level_map import LevelMap
from edgeloc_converters.tables import ByteTable
from edgeloc_train.methods.blend.examples import Examples
from edgeloc_train.survey.places import averaging, number
from edgeloc_train.survey.tables import with_values

_HEIGHT, _RANGE = 0.33, 0.9
"""In scales: how far a receiver is above the tags, and the length of the residuals' exponential kernel."""
_NUGGET = 0.5
"""The variance of a place's own fading, and that of one scan's noise, as shares of the residuals'."""
_LEAST_CHANCE = 0.3
_FEWEST_PLACES = 8


def fit_level_map(examples: Examples, places: Places, ends: Ints, scale: float, fallback: Floats) -> LevelMap:
    """Each floor is mapped alone. ``fallback`` has the levels for where a receiver reaches too few places."""
    means = averaging(examples.place_of, examples.weight)
    chances = (means @ with_values(examples.readings, 1.0)).toarray()
    levels = (means @ examples.readings).toarray() / np.maximum(chances, 1e-6)
    points, table, counts = places.position / scale, fallback.copy(), examples.counts
    floor_of = number((zone.building, zone.floor) for zone in places.zones)[places.zone]
    floor_of[np.isnan(points[:, 0])] = -1
    for floor in np.unique(floor_of[floor_of >= 0]):
        columns = np.flatnonzero(floor_of[ends[0]] == floor)
        targets = points[ends[:, columns]].mean(axis=0)
        for receiver in range(len(table)):
            heard = (floor_of == floor) & (chances[:, receiver] > _LEAST_CHANCE)
            if heard.sum() >= _FEWEST_PLACES:
                table[receiver, columns] = _krige(
                    points[heard], levels[heard, receiver], counts[heard], targets
                )
    return LevelMap(ByteTable.of(table))


def _krige(points: Floats, levels: Floats, counts: Ints, targets: Floats) -> Floats:
    """The receiver is taken to stand at the target from which the levels fall most evenly."""
    logs = np.log(cdist(targets, points, "sqeuclidean") + _HEIGHT**2)
    centred, mean = logs - logs.mean(axis=1, keepdims=True), levels.mean()
    variances = (centred**2).sum(axis=1) + 1e-9
    slopes = np.minimum(centred @ (levels - mean) / variances, 0)
    best = int((slopes**2 * variances).argmax())
    at_targets = np.log(((targets - targets[best]) ** 2).sum(axis=1) + _HEIGHT**2) - logs[best].mean()
    residuals = levels - mean - slopes[best] * centred[best]
    kernel = np.exp(-cdist(points, points) / _RANGE) + np.diag(_NUGGET * (1 + 1 / counts))
    kriged = np.exp(-cdist(targets, points) / _RANGE) @ np.linalg.solve(kernel, residuals)
    expected: Floats = np.clip(mean + slopes[best] * at_targets + kriged, -120, 0)
    return expected

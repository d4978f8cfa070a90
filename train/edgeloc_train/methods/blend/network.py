"""The experts that are networks. They learn from scans that are augmented afresh for every step."""

import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from edgeloc.arrays import Floats
from edgeloc_converters.blend import round_weights
from edgeloc_train.methods.blend.examples import Examples
from edgeloc_train.survey.augmentation import augment
from edgeloc_train.survey.likeness import directions

# A second hidden layer, or a wider one, learned the survey's own noise and did worse at held-out places.
_HIDDEN = 96
_BATCH = 128
_STEPS_PER_ROUND = 25
_FEWEST_STEPS, _MOST_STEPS, _STEPS_PER_PLACE = 300, 1500, 4
_RATE = 0.006
_PENALTY = 1e-4
_BLUR = 0.55
"""In scales: how far from its own place a scan's label may be drawn.

The linear curve's labels may land on the next floor too. That network is then poor at floors, but it learns
x and y from the scans of all floors, which a sparse survey needs.
"""


def _count_steps(examples: Examples) -> int:
    return min(
        max(_STEPS_PER_PLACE * len(examples.counts), len(examples.place_of), _FEWEST_STEPS), _MOST_STEPS
    )


def fit_network(examples: Examples, power: float, seed: int) -> MLPClassifier:
    """A classifier of the places, of which there are at least two, from this power of the strengths."""
    rng = np.random.default_rng([seed, round(10 * power)])
    counts, near = examples.counts, examples.stacked_neighbours if power == 1 else examples.neighbours
    # Nearly equal chances for places, so that a long stay at one does not swamp its neighbours.
    chances = (
        examples.weight * (counts**0.3 / np.bincount(examples.place_of, examples.weight))[examples.place_of]
    )
    blur = np.cumsum(near.gaussian(_BLUR), axis=1)
    network = MLPClassifier(
        (_HIDDEN,),
        alpha=_PENALTY,
        learning_rate_init=_RATE,
        batch_size=_BATCH,
        shuffle=False,
        random_state=seed,
    )
    rounds = _count_steps(examples) // _STEPS_PER_ROUND
    averages: list[Floats] = []
    # One thread gives the same weights on any number of cores.
    with threadpool_limits(1):
        for done in range(rounds):
            scans = rng.choice(len(chances), _BATCH * _STEPS_PER_ROUND, p=chances / chances.sum())
            places = examples.place_of[scans]
            drawn = (blur[places] > blur[places, -1:] * rng.random((len(scans), 1))).argmax(axis=1)
            inputs = directions(augment(examples.readings[scans], rng, examples.is_beacon), power)
            network.partial_fit(inputs, near.index[places, drawn], classes=np.arange(len(counts)))
            # The mean of the later weights does what a decaying rate would.
            averaged = max(done - rounds // 2, 0) + 1
            weights = network.coefs_ + network.intercepts_
            averages = [
                mean + (now - mean) / averaged for mean, now in zip(averages or weights, weights, strict=True)
            ]
    network.coefs_, network.intercepts_ = averages[:2], averages[2:]
    network.coefs_[0][-1] = 0  # the access points of other regions, which no example holds
    round_weights(network)
    return network

"""Fits the default weights of blend's experts and of the cues, and writes them into weighing.py.

It trains a model on each of many pairs of a survey and later scans. Simulated sites made the weights worse.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize

from edgeloc.arrays import Floats
from edgeloc.model.estimate import CUES
from edgeloc_converters.blend.experts import EXPERTS
from edgeloc_train.methods.base import Trial
from edgeloc_train.methods.blend import weighing
from edgeloc_train.methods.blend.weighing import Batch, Loss
from edgeloc_train.training import train
from tools.blend.pairs import CREDITS, Pair, public_sites
from tools.blend.variations import varied

_PAIRS = {
    "uji": 8,
    "tampere": 5,
    "tampere, same devices": 4,
    "mall": 3,
    "wifine": 4,
    "library": 8,
    "minho": 4,
    "minho, changed": 4,
    "ncepu": 4,
    "uji-ble": 5,
    "rooms": 3,
}
"""How many pairs each site gives."""
_FIRST_WEIGHT = 0.4
"""Every expert starts with this weight, and no cue changes it."""
_PULL = 0.002
"""How hard that start pulls: moving a weight by a factor of e, or a gate by 1, must gain this share."""


def draw_pairs(times: int, seed: int) -> Iterator[Pair | None]:
    sites = public_sites()
    for index, (name, count) in enumerate(_PAIRS.items()):
        rng = np.random.default_rng([seed, index])
        for _ in range(times * count):
            yield varied(sites[name].draw(rng), rng)


def score_pair(pair: Pair) -> list[Batch]:
    """What the experts of the survey's model say of the asked scans."""
    model = train(pair.survey, calibrated=False)
    asked = replace(pair.asked, position=pair.asked.position - model.manifest.frame.origin)
    zeros = np.zeros(len(asked), np.int64)
    return weighing.score_trial(Trial(model, asked, zeros, zeros, zeros), len(asked))


def fit_pools(scored: Sequence[Sequence[Batch]]) -> tuple[Floats, Floats]:
    """The tables of the space's pool and of the position's. ``scored`` has the batches of each pair."""
    spaced = [[b.take(b.space >= 0) for b in batches if len(b.region.spaces) > 1] for batches in scored]
    space_pool = _fit_pool(weighing.log_loss, spaced)
    located = [weighing.in_answered_spaces(batches, space_pool, 1.0) for batches in scored]
    return space_pool, _fit_pool(weighing.distance, located)


def _fit_pool(loss: Loss, scored: Sequence[Sequence[Batch]]) -> Floats:
    """It lowers the geometric mean of the pairs' losses, so that each site counts alike in any unit."""
    scored = [batches for batches in scored if any(len(batch.space) for batch in batches)]

    def table(steps: Floats) -> Floats:
        rows = steps.reshape(len(EXPERTS), -1)
        return np.column_stack([_FIRST_WEIGHT * np.exp(rows[:, 0]), rows[:, 1:]])

    def objective(steps: Floats) -> tuple[float, Floats]:
        losses = [weighing.total_loss(table(steps), loss, batches) for batches in scored]
        value = np.mean([np.log(total) for total, _ in losses])
        slope = np.mean([slopes / total for total, slopes in losses], axis=0).ravel()
        return value + _PULL * steps @ steps, slope + 2 * _PULL * steps

    start = np.zeros(len(EXPERTS) * (1 + CUES))
    bounds = [(-3, 3)] * len(start)
    return table(minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 60}).x)


def with_pools(source: str, space_pool: Floats, position_pool: Floats) -> str:
    """The text of weighing.py with other tables."""
    rows = iter([*space_pool, *position_pool])

    def numbers(_: re.Match[str]) -> str:
        weight, *gates = next(rows)
        return ", ".join(f"{number:.2f}" for number in (max(weight, 0.01), *gates))

    return re.sub(r"(?<=^        \[)[-\d., ]+(?=\],  # )", numbers, source, flags=re.MULTILINE)


@click.command(help=__doc__)
@click.option("--times", type=click.IntRange(1), default=2, help="Draw this many times each site's count.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def main(times: int, seed: int) -> None:
    click.echo(f"Drawing pairs from:\n{CREDITS}")
    with click.progressbar(draw_pairs(times, seed), times * sum(_PAIRS.values()), "Training") as pairs:
        scored = [score_pair(pair) for pair in pairs if pair]
    path = Path(weighing.__file__)
    path.write_text(with_pools(path.read_text(), *fit_pools(scored)))
    click.echo(f"Wrote the weights of {len(scored)} pairs to {path}. Now run `make accuracy`.")


if __name__ == "__main__":
    main()

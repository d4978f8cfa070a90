"""The fitters of blend's constants, on simulated sites."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from edgeloc_train.methods.blend import weighing
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import holes
from tools.blend import radius, weights
from tools.blend.pairs import Pair
from tools.blend.variations import varied

SITE = SimulatedSite(floors=1)


def test_a_seed_gives_the_same_pair():
    pair = Pair(SITE.survey(5, 2), SITE.sample(100))
    first, again, other = (
        varied(pair, rng).asked.readings.data for rng in map(np.random.default_rng, (1, 1, 2))
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_fitted_weights_beat_even_ones_on_other_scans():
    batches = weights.score_pair(Pair(SITE.survey(5, 2), SITE.sample(600)))
    seen, other = ([b.take(np.arange(len(b.space)) % 2 == half) for b in batches] for half in (0, 1))
    space_pool, position_pool = weights.fit_pools([seen])
    even = np.column_stack([np.full(len(position_pool), 0.4), 0 * position_pool[:, 1:]])
    located = weighing.in_answered_spaces(other, space_pool, 1.0)
    fitted, start = (
        weighing.total_loss(pool, weighing.distance, located)[0] for pool in (position_pool, even)
    )
    assert fitted < 0.95 * start and fitted / 300 < 3


def test_written_weights_are_read_back(tmp_path):
    pools = np.random.default_rng(0).uniform(0.1, 2, (2, 11, 6)) * (1, -1, 1, -1, 1, -1)
    (tmp_path / "weighing.py").write_text(weights.with_pools(Path(weighing.__file__).read_text(), *pools))
    defaults = runpy.run_path(str(tmp_path / "weighing.py"))["DEFAULTS"]
    assert np.dstack([defaults["weights"], defaults["gates"]]) == pytest.approx(pools, abs=0.005)


def test_the_fitted_discount_covers_nine_in_ten_of_the_later_scans():
    rehearsal = radius.Rehearsal.of(Pair(SITE.survey(3.3, 2), SITE.sample(400)))
    discount = np.exp(rehearsal.traits() @ radius.fit_weights([rehearsal]))
    assert rehearsal.radius_shortfall(holes.DISCOUNT_RANGE[0]) > 0.1
    assert abs(rehearsal.radius_shortfall(discount)) < 0.03

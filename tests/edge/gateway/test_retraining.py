"""A gateway keeps scans for years, and the model is trained on them again and again."""

from dataclasses import replace

import numpy as np

from edgeloc import Locator
from edgeloc.formats import read_scans
from edgeloc.gateway.sample import DAY
from edgeloc.gateway.sinks.keeper import Keeper, read_sample
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train

SITE = SimulatedSite(floors=1, access_points_per_floor=30)
STEPS, DAYS_A_STEP, SCANS_A_DAY = 5, 60, 30


def after(step, survey):
    """Half of the access points are on at first. Each step swaps a fifth of those for others."""
    number = np.array([SITE.access_points.index(name) for name in survey.access_points])
    return survey.keep_access_points((number // 2 % STEPS < step) == (number % 2 == 1))


def mean_error(model):
    locator, test = Locator(model), after(STEPS, SITE.sample(300, seed=10**6))
    fixes = [locator.locate(scan, guess=True) for scan in test.scans()]
    return np.linalg.norm([(fix.x, fix.y) for fix in fixes] - test.position, axis=1).mean()


def scans_of(day):
    return after(day // DAYS_A_STEP, SITE.sample(SCANS_A_DAY, seed=day)).scans()


def watch(path, days):
    """One run of a gateway whose clock starts at 1970, as a Pi's does without a network."""
    keeper = Keeper(path, read_sample(path), 0)
    for day in days:
        for n, scan in enumerate(scans_of(day), 1):
            now = (day - days.start + n / SCANS_A_DAY) * DAY
            keeper.add(replace(scan, time=now, device="cart"), now)
    assert keeper.save()


def test_retraining_again_and_again_forgets_nothing(tmp_path):
    path, survey = tmp_path / "kept.jsonl", after(0, SITE.survey())
    every_scan = [scan for day in range(365) for scan in scans_of(day)]
    unthinned = mean_error(train(survey, recent=every_scan))
    # A guess at the middle of the site is about 12 m off, and that is all that the survey alone allows.
    assert unthinned < 5
    # The last of the survey's access points goes on day 300. The file is thinned for two more years.
    for days in (range(365), range(365, 3 * 365)):
        watch(path, days)
        with path.open("rb") as file:
            assert mean_error(train(survey, recent=read_scans(file, path.name))) <= 1.15 * unthinned
    assert len(path.read_bytes().splitlines()) < 3 * 365 * SCANS_A_DAY / 3

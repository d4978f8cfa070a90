"""Tracked beside untracked fixes: on walks, at rest, between two rooms, and for tags of another power."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from types import SimpleNamespace

import click
import numpy as np

from benchmarks import recordings
from benchmarks.measuring import Targets
from benchmarks.recordings import LIBRARY_RUN, Run
from edgeloc import Fix, Locator, Tracker
from edgeloc.packets.joining import join
from edgeloc_train.training import train
from tests.simulation.bungalow import SimulatedBungalow

SURE = 0.9


def tracked(run: Run) -> list[Fix]:
    """Without a baseline a tracker learns no power, and so needs no model to locate a scan again."""
    tracker = Tracker(SimpleNamespace(manifest=replace(run.manifest, baseline={})))
    return list(map(tracker.add, run.analyses))


def changes(rooms: Iterable[object]) -> int:
    return sum(one != other for one, other in itertools.pairwise(rooms))


class Outcome:
    """The fixes of some runs, end to end."""

    def __init__(self, runs: list[Run], fixes: list[list[Fix]]) -> None:
        self.runs, self.fixes, self.all = runs, fixes, list(itertools.chain(*fixes))

    def points(self) -> np.ndarray:
        return np.array([(fix.x, fix.y) for fix in self.all], float)

    def errors(self) -> np.ndarray:
        return np.hypot(*(self.points() - np.vstack([run.points for run in self.runs])).T)

    def radii(self) -> np.ndarray:
        return np.array([fix.radius for fix in self.all], float)

    def coverage(self) -> float:
        return np.mean(self.errors() <= self.radii())

    def step(self, scans: int) -> float:
        """The mean step within each stay of so many scans."""
        return np.linalg.norm(np.diff(self.points().reshape(-1, scans, 2), axis=1), axis=2).mean()

    def right(self) -> np.ndarray:
        return np.concatenate([run.rooms for run in self.runs]) == [fix.room for fix in self.all]

    def sure(self) -> np.ndarray:
        return np.array([fix.status == "ok" and fix.confidence >= SURE for fix in self.all])

    def changes(self) -> np.ndarray:
        return np.array([changes(fix.room for fix in fixes) for fixes in self.fixes])


def check(targets: Targets, name: str, runs: list[Run]) -> None:
    """The figures of the runs that ``recordings`` gives this name."""
    alone = Outcome(runs, [[analysis.fix for analysis in run.analyses] for run in runs])
    track = Outcome(runs, list(map(tracked, runs)))

    def figure(what: str, value: float, least: float | None = None, most: float | None = None) -> None:
        targets.check(f"{name}: {what}", value, least, most)

    if name.endswith("midway"):
        figure("untracked changes in 50 scans", alone.changes().mean())
        figure("changes in 50 scans", track.changes().mean(), most=2)
        figure("trials with at most 2", np.mean(track.changes() <= 2), least=0.95)
    elif name.endswith(("a move", "a script")):
        what = "shows within 3 scans" if name.endswith("a move") else "ends right"
        figure(what, track.right().reshape(len(runs), -1)[:, -1].mean(), least=0.95)
    elif name.startswith("A still device"):
        scans = len(runs[0].analyses)
        figure("steps over untracked", track.step(scans) / alone.step(scans), most=0.5)
    elif name.startswith("A walker"):
        figure("room right", track.right().mean(), least=round(alone.right().mean(), 3))
        figure("error over untracked", track.errors().mean() / alone.errors().mean(), most=1.1)
        figure("radius over untracked", track.radii().mean() / alone.radii().mean(), most=1.1)
        figure("radius covers", track.coverage(), least=0.85)
    elif name.startswith("An advert"):
        figure("room right", track.right().mean(), least=round(alone.right().mean() - 0.01, 3))
        figure("sure", track.sure().mean())
        figure("sure and wrong", np.mean(track.sure() & ~track.right()), most=0.02)
    elif name.startswith(("Mall", "Library")):
        ratio = np.nanmean(track.errors()) / np.nanmean(alone.errors())
        figure("error over untracked", ratio, most=0.98 if name.startswith("Mall") else 1.0)
        figure("radius covers", track.coverage(), 0.85, 0.96)
        if name == "Library":
            figure("steps at one spot over untracked", track.step(LIBRARY_RUN) / alone.step(LIBRARY_RUN))
    elif name in _MOST_ERROR:
        figure("error, m", track.errors().mean(), most=_MOST_ERROR[name])
        figure("radius covers", track.coverage(), 0.85, 0.96)
    else:
        figure("room right", track.right().mean(), least=round(alone.right().mean(), 3))
        true = sum(changes(run.rooms) for run in runs)
        figure("changes over true", track.changes().sum() / true, most=1.5)
        if name.endswith("with x, y"):
            figure("radius covers", track.coverage(), 0.85, 0.96)
        figure("sure", track.sure().mean())
        figure("sure and wrong", np.mean(track.sure() & ~track.right()))


_MOST_ERROR = {"tetam": 1.6, "tetam, as ESPresense": 2.5}


def power(targets: Targets) -> None:
    """Simulated homes of six rooms and five receivers. Each tag starts afresh, and its first fixes count."""
    homes = [(home, Locator(train(home.survey()))) for home in map(SimulatedBungalow.of_six_rooms, (1, 2, 3))]
    spots = list(itertools.product((2.5, 5.5, 9.5), (2.5, 5.5)))

    def outcomes(decibels: int, is_parked: bool) -> tuple[Outcome, Outcome]:
        runs, fixes = [], []
        for home, locator in homes:
            tag = replace(home, power=decibels)
            for packets, path in [tag.park(*spot, 120) for spot in spots] if is_parked else [tag.wander(15)]:
                scans = list(join(packets))
                runs.append(Run.of(locator, scans, rooms=[home.room(*path[int(s.time)]) for s in scans]))
                fixes.append(list(map(Tracker(locator).add, runs[-1].analyses)))
        return Outcome(runs, list(map(tracked, runs))), Outcome(runs, fixes)

    for kind, decibels in itertools.product(("worn", "parked"), (0, -12, 12)):
        name, (plain, learned) = f"A {kind} tag at {decibels:+} dB", outcomes(decibels, kind == "parked")
        if not decibels:
            usual = plain.right().mean()
        targets.check(f"{name}: room right, without learning", plain.right().mean())
        targets.check(f"{name}: sure, without learning", plain.sure().mean())
        least = round(usual - (0.03 if decibels else 0.005), 3)
        targets.check(f"{name}: room right", learned.right().mean(), least)
        targets.check(f"{name}: sure", learned.sure().mean(), least=0.6)


TUNED_ON = (
    recordings.tetam,
    recordings.homes,
    recordings.building,
    recordings.scripts,
    recordings.rooms,
    recordings.mall_training,
)
UNSEEN = (recordings.other_homes, recordings.rooms_test, recordings.library, recordings.mall_test)
RECORDINGS = {make.__name__: make for make in (*TUNED_ON, *UNSEEN)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([*RECORDINGS, "power"]))
@click.option(
    "--reuse", is_flag=True, help="Use the last run's located scans, if only the tracker has changed."
)
def main(names: tuple[str, ...], reuse: bool) -> None:
    targets = Targets()
    if not reuse:
        recordings.forget()
    for name in names or [*RECORDINGS, "power"]:
        if name == "power":
            power(targets)
        else:
            for each, runs in recordings.load(RECORDINGS[name]).items():
                check(targets, each, runs)
    targets.finish()


if __name__ == "__main__":
    main()

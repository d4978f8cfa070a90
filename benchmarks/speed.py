"""The default method's speed beside the last release's, and on UJIIndoorLoc beside its peers', in one run.

The home and the campus are simulated.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from sklearn.ensemble import RandomForestClassifier

from benchmarks import datasets
from benchmarks.measuring import MODELS, Targets, describe_processor, saved_model
from benchmarks.peer import Peer, fit_peer, median_ms
from benchmarks.release import (
    release_environment,
    release_locator,
    release_model,
    release_model_path,
    time_training,
)
from edgeloc import Locator

TRAINING_RATIOS = {"home": 0.5, "uji": 0.35, "mall": 0.35, "campus": 1}
"""The target for each site's training time, as a multiple of the release's."""
LOCATE_RATIOS = {"home": 0.65, "uji": 0.65, "mall": 1, "campus": 1}
"""The target for each site's time to locate a scan, as a multiple of the release's."""
BATCH, BATCH_RATIO = 256, 0.4

# A child's peak memory starts from its parent's, so a small process does the timing.
TIMER = """
import json, os, subprocess, sys, time
commands, results = json.loads(sys.argv[1]), []
for command in commands * 21:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    results.append((time.perf_counter() - start, usage.ru_maxrss))
print(json.dumps([results[index :: len(commands)] for index in range(len(commands))]))
"""


def training(name: str, split: datasets.Split, targets: Targets) -> None:
    before = time_training(split.train, release_model_path(name), release_environment())
    # The command gets rounded coordinates, so other benchmarks must not take its model for the site's own.
    now = time_training(split.train, MODELS / f"{name}-timed.edgeloc")
    targets.check(f"{name}: `edgeloc train`, s", now)
    targets.check(f"{name}: `edgeloc train`, times the release's", now / before, most=TRAINING_RATIOS[name])


def beside_the_release(name: str, split: datasets.Split, targets: Targets) -> None:
    locators = {
        "ours": Locator.load(saved_model(name)),
        "release": release_locator(release_model(split.train, name)),
    }
    scans = [scan.readings for scan in split.test.scans()]
    batches = [scans[start : start + BATCH] for start in range(0, len(scans) - BATCH + 1, BATCH)]
    for call, inputs, size, most in (
        ("locate", scans, 1, LOCATE_RATIOS[name]),
        ("analyse_each", batches, BATCH, BATCH_RATIO),
    ):
        times = median_ms({side: getattr(locator, call) for side, locator in locators.items()}, inputs)
        targets.check(f"{name}: {call}, median ms a scan", times["ours"] / size)
        targets.check(f"{name}: {call}, times the release's", times["ours"] / times["release"], most=most)


def beside_the_peers(uji: datasets.Split, targets: Targets) -> None:
    scans = [scan.readings for scan in uji.test.scans()]
    times = median_ms(
        {"ours": Locator.load(saved_model("uji")).locate, "peer": Peer(fit_peer(uji.train)).locate}, scans
    )
    rows = uji.train.dense(-105)
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(rows, uji.train.floor.astype(int))
    forest.set_params(n_jobs=1)
    times |= median_ms({"forest": forest.predict}, rows[:200, None], rounds=1)
    targets.check("two stock forests in onnxruntime, median ms", times["peer"])
    targets.check("one forest in scikit-learn, median ms", times["forest"])
    targets.check("locate, times the speed of the two forests", times["peer"] / times["ours"], 1.1)
    targets.check("locate, times the speed of scikit-learn", times["forest"] / times["ours"], 20)


def whole_process(uji: datasets.Split, targets: Targets) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scan = Path(folder, "scan.json")
        scan.write_text(json.dumps(next(uji.train.scans()).to_json()))
        commands = [
            [
                str(Path(sys.executable).with_name("edgeloc")),
                "predict",
                str(scan),
                "--model",
                str(saved_model("uji")),
            ],
            [sys.executable, "-c", "import numpy, onnxruntime"],
        ]
        runs = json.loads(subprocess.check_output([sys.executable, "-c", TIMER, json.dumps(commands)]))
    ours, bare = ([statistics.median(column) for column in zip(*run, strict=True)] for run in runs)
    targets.check("`edgeloc predict`, ms", 1000 * ours[0])
    targets.check("`edgeloc predict`, MiB", ours[1] / 1024)
    targets.check("`edgeloc predict`, times the time of the bare imports", ours[0] / bare[0], most=1.35)
    targets.check("`edgeloc predict`, times their memory", ours[1] / bare[1], most=1.7)


@click.command(help=__doc__)
@click.argument("sites", nargs=-1, type=click.Choice(list(TRAINING_RATIOS)))
@click.option("--train", is_flag=True, help="Also time the training.")
def main(sites: tuple[str, ...], train: bool) -> None:
    targets = Targets()
    print(describe_processor())
    for name in sites or ("home", "uji"):
        split = datasets.load(name)
        if train:
            training(name, split, targets)
        beside_the_release(name, split, targets)
        if name == "uji":
            beside_the_peers(split, targets)
            whole_process(split, targets)
    targets.finish()


if __name__ == "__main__":
    main()

"""Replays the packets of tetam's walks, and of a simulated crowd of tags, through `edgeloc watch --input`."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import click
import numpy as np

from benchmarks import datasets
from benchmarks.measuring import Targets, saved_model, train_measured

Record: TypeAlias = dict[str, Any]

MEAN_SECONDS, REPORT_SECONDS = 15, 5
"""ESPresense v4 reports the mean of this long, without outliers, this often."""
TAGS, RECEIVERS = 200, 10
SHORT_SECONDS, LONG_SECONDS = 30, 150
ROWS = ("raw", "offline", "espresense", "crowd")


@dataclass(frozen=True)
class Watched:
    fixes: list[Record]
    cpu_seconds: float
    peak_mb: float


@dataclass(frozen=True)
class Judged:
    error: float
    coverage: float
    unanswered: float
    """The share of seconds without a fix, or whose fix is unknown."""


# A child's peak memory starts from its parent's, so the command reports its own, which Linux resets.
_WATCH = (
    "import atexit, runpy, sys;"
    "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()));"
    "runpy.run_module('edgeloc', run_name='__main__')"
)


def watch(model: Path, packets: Iterable[Record]) -> Watched:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "packets.jsonl")
        with path.open("w") as file:
            for packet in packets:
                print(
                    json.dumps({key: packet[key] for key in ("time", "receiver", "device", "rssi")}),
                    file=file,
                )
        before = os.times()
        command = [sys.executable, "-c", _WATCH, "watch", "--input", path, "--model", model]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    kilobytes = int(done.stderr.split("VmHWM:")[1].split()[0])
    return Watched(list(map(json.loads, done.stdout.splitlines())), seconds, kilobytes / 1024)


def by_key(packets: list[Record], key: str) -> list[list[Record]]:
    groups = defaultdict(list)
    for packet in packets:
        groups[packet[key]].append(packet)
    return list(groups.values())


def judge(fixes: list[Record], walks: list[Record]) -> Judged:
    """Each whole second of each walk is judged by the latest fix, against where the tag then was."""
    errors, radii, seconds = [], [], 0
    for walk in by_key(walks, "visit"):
        times, xs, ys = np.array([(packet["time"], packet["x"], packet["y"]) for packet in walk]).T
        own = [fix for fix in fixes if times[0] <= fix["time"] <= times[-1]]
        for second in np.arange(np.ceil(times[0]), times[-1]):
            fix = next((fix for fix in reversed(own) if fix["time"] <= second), None)
            seconds += 1
            if fix and fix["status"] == "ok":
                errors.append(
                    np.hypot(fix["x"] - np.interp(second, times, xs), fix["y"] - np.interp(second, times, ys))
                )
                radii.append(fix["radius"])
    return Judged(np.mean(errors), np.mean(np.less_equal(errors, radii)), 1 - len(errors) / seconds)


def as_espresense(packets: list[Record]) -> list[Record]:
    """Simulated reports. Each receiver's turn comes at a moment of its own."""
    rng, reports = np.random.default_rng(0), []
    for visit in by_key(packets, "visit"):
        for heard in by_key(visit, "receiver"):
            times, levels = np.array([(packet["time"], packet["rssi"]) for packet in heard]).T
            due = times[0] + rng.uniform(0, REPORT_SECONDS)
            for packet in heard:
                if packet["time"] >= due:
                    due = packet["time"] + REPORT_SECONDS
                    recent = levels[(times > packet["time"] - MEAN_SECONDS) & (times <= packet["time"])]
                    low, high = np.quantile(recent, (0.25, 0.75))
                    usual = recent[np.abs(recent - (low + high) / 2) <= 2 * (high - low)]
                    reports.append(packet | {"rssi": round(usual.mean(), 2)})
    return sorted(reports, key=lambda report: report["time"])


def crowd(walks: list[Record], seconds: int) -> Iterator[Record]:
    """Each tag is heard once a second by each receiver, at levels taken in turn from the walks."""
    heard = by_key(walks, "receiver")[:RECEIVERS]
    for second in range(seconds):
        for tag in range(TAGS):
            for own in heard:
                time = 1_700_000_000 + second + (tag + 0.5) / TAGS
                yield own[(5 * tag + 2 * second) % len(own)] | {"time": time, "device": f"tag-{tag}"}


def report(targets: Targets, name: str, judged: Judged, most: float | None, covers: bool = False) -> None:
    targets.check(f"{name}: mean error, m", judged.error, most=most)
    targets.check(f"{name}: within the radius, %", 100 * judged.coverage, *((85, 96) if covers else ()))
    targets.check(f"{name}: seconds without a position, %", 100 * judged.unanswered)


def check_crowd(targets: Targets, model: Path, walks: list[Record]) -> None:
    short, long = (watch(model, crowd(walks, seconds)) for seconds in (SHORT_SECONDS, LONG_SECONDS))
    name, extra = f"{TAGS} simulated tags, {RECEIVERS} receivers", LONG_SECONDS - SHORT_SECONDS
    # A tag's first second is spent gathering packets.
    fewest = min(map(len, by_key(long.fixes, "device")))
    targets.check(f"{name}: tags located", len(by_key(long.fixes, "device")), least=TAGS)
    targets.check(f"{name}: most fixes that a tag lost", max(LONG_SECONDS - 1 - fewest, 0), most=0)
    targets.check(f"{name}: share of one core", (long.cpu_seconds - short.cpu_seconds) / extra, most=1)
    targets.check(f"{name}: memory, MB", long.peak_mb)
    targets.check(f"{name}: growth over {extra} s, MB", long.peak_mb - short.peak_mb, most=2)


@click.command(help=__doc__)
@click.argument("rows", nargs=-1, type=click.Choice(ROWS))
@click.option(
    "--model", type=click.Path(exists=True, path_type=Path), help="A model of tetam's survey, to reuse."
)
def main(rows: tuple[str, ...], model: Path | None) -> None:
    rows, model = rows or ROWS, model or saved_model("tetam")
    targets, walks = Targets(), datasets.tetam_packets("test")
    whole = judge(watch(model, walks).fixes, walks)
    report(targets, "Raw packets", whole, 1.6, covers=True)
    if "offline" in rows:
        names = sorted({packet["receiver"] for packet in walks})
        each = [
            judge(watch(model, (p for p in walks if p["receiver"] != name)).fixes, walks) for name in names
        ]
        mean = Judged(*np.mean([list(vars(one).values()) for one in each], axis=0))
        report(targets, "One receiver off, the mean over all", mean, round(1.1 * whole.error, 3), covers=True)
        targets.check("One receiver off, the worst: mean error, m", max(one.error for one in each))
    if "espresense" in rows:
        reports = as_espresense(walks)
        report(
            targets,
            "As ESPresense, surveyed raw",
            judge(watch(model, reports).fixes, walks),
            2.5,
            covers=True,
        )
        survey = datasets.packet_survey(as_espresense(datasets.tetam_packets("train")))
        slow = train_measured(survey, "tetam-espresense").path
        report(
            targets,
            "As ESPresense, surveyed so too",
            judge(watch(slow, reports).fixes, walks),
            2.5,
            covers=True,
        )
        report(targets, "Raw packets, surveyed as ESPresense", judge(watch(slow, walks).fixes, walks), None)
    if "crowd" in rows:
        check_crowd(targets, model, walks)
    targets.finish()


if __name__ == "__main__":
    main()

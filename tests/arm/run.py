"""``make test-arm``: install a kit on aarch64, and compare each method's answers with this machine's.

With ``--release``, the last release is timed too.
"""

import json
import math
import os
import platform
import shlex
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.peer import fit_peer
from benchmarks.release import release_model
from edgeloc.gateway.settings import Settings
from edgeloc.model.file import write_model
from edgeloc_train.kit.build import build_kit
from edgeloc_train.methods import TRAINERS
from edgeloc_train.methods.options import Options
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train
from tests.arm import debian

WORK = debian.BUILD / "arm"
NATIVE = platform.machine() == "aarch64"
# The Pi 3 and Zero 2 W, and the Pi 4, each with its part number.
CPUS = {"cortex-a53": "0xd03", "cortex-a72": "0xd08"}
SCANS = 400
LEAST_AGREEMENT = 0.995
TOLERANCE = 0.05
TIME_LIMIT = 600
MOST_TO_PEER = 14
"""A limit on ``blend``'s median time over the peer's, taking the median of the systems."""

_ANSWER = Path(__file__).with_name("answer.py")


def main():
    start = time.monotonic()
    debian.require({} if NATIVE else {"qemu-aarch64-static": "qemu-user-static"})
    inputs = WORK / "inputs"
    shutil.rmtree(inputs, ignore_errors=True)
    inputs.mkdir(parents=True)
    with ThreadPoolExecutor(len(debian.PYTHONS)) as pool:
        roots = pool.map(make_root, debian.PYTHONS)
        print("Training small models on a simulated site", flush=True)
        write_inputs(inputs)
        print("Building the kit", flush=True)
        build_kit(WORK / "kit", Settings(model=inputs / "blend.edgeloc"))
        debian.run(sys.executable, _ANSWER, inputs, inputs / "host.out")
        print("Installing it, and answering " + ("natively" if NATIVE else "under emulation"), flush=True)
        reports = [report for some in pool.map(install_and_answer, roots) for report in some]
    expected = json.loads((inputs / "host.out").read_text())
    passed = [show(report, expected) for report in reports]
    passed.append(is_fast_enough(reports))
    if not NATIVE:
        print("\nThese times are an emulator's. They say nothing of a Raspberry Pi's.")
    print(f"{'Passed' if all(passed) else 'FAILED'} in {time.monotonic() - start:.0f} s")
    return 0 if all(passed) else 1


def make_root(release):
    root = WORK / release / "root"
    debian.unpack(debian.download(release, ["python3", "libstdc++6"], WORK / release / "apt"), root)
    return root


def write_inputs(folder):
    site = SimulatedSite(buildings=2, width=20.0, access_points_per_floor=8)
    survey = site.survey(spacing=4.0, scans_per_point=3)
    for method in TRAINERS:
        write_model(train(survey, Options(method=method)), folder / f"{method}.edgeloc")
    (folder / "scans.json").write_text(json.dumps([scan.readings for scan in site.sample(SCANS).scans()]))
    if "--release" in sys.argv:
        shutil.copy(release_model(survey, "arm"), folder / "release.model")
    peer = fit_peer(survey)
    (folder / "peer.json").write_text(json.dumps(peer.access_points))
    (folder / "floor.onnx").write_bytes(peer.floor_graph)
    (folder / "position.onnx").write_bytes(peer.position_graph)


def install_and_answer(root):
    """The kit's own installer puts the files under ``root``, using that system's Python."""
    cpus = [None] if NATIVE else list(CPUS)
    library = root / "opt/edgeloc/lib"
    use_cpu(root, cpus[0])
    debian.run("sh", WORK / "kit/install.sh", "--root", root, timeout=TIME_LIMIT)
    reports = []
    for cpu in cpus:
        use_cpu(root, cpu)
        out = root.with_name("answers.json")
        debian.run(
            root / "usr/bin/python3", "-IS", _ANSWER, WORK / "inputs", out, library, timeout=TIME_LIMIT
        )
        report = json.loads(out.read_text())
        if report["system"]["machine"] != "aarch64" or not Path(report["edgeloc"]).is_relative_to(library):
            sys.exit(f"It was not the kit on aarch64 that answered: {report['edgeloc']}, {report['system']}")
        reports.append(report)
    return reports


def use_cpu(root, cpu):
    """Make the root's ``python3`` a script that starts its real Python, on that emulated CPU or on ours."""
    libraries = root / "usr/lib/aarch64-linux-gnu"
    python = root / f"usr/bin/python{debian.PYTHONS[root.parent.name]}"
    command = [libraries / "ld-linux-aarch64.so.1", "--library-path", libraries, python]
    if cpu:
        command = ["qemu-aarch64-static", "-cpu", cpu, "-L", root, *command]
        # Without this onnxruntime reads the host's x86 cpuinfo, and crashes on import.
        block = (
            "Features\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
            f"CPU variant\t: 0x0\nCPU part\t: {CPUS[cpu]}\nCPU revision\t: 3\n\n"
        )
        (root / "proc").mkdir(exist_ok=True)
        (root / "proc/cpuinfo").write_text(
            "".join(f"processor\t: {n}\n{block}" for n in range(os.cpu_count()))
        )
    script = root / "usr/bin/python3"
    script.unlink()
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)


def agree(fix, expected):
    same_labels = all(fix[label] == expected[label] for label in ("status", "building", "floor", "room"))
    return same_labels and math.dist((fix["x"], fix["y"]), (expected["x"], expected["y"])) <= TOLERANCE


def is_fast_enough(reports):
    ratio = statistics.median(
        report["median_ms"]["blend"] / report["median_ms"]["peer"] for report in reports
    )
    verdict = "" if ratio <= MOST_TO_PEER else "  FAILED"
    print(f"\nblend takes {ratio:.1f} times the peer's time; the limit is {MOST_TO_PEER}{verdict}")
    return ratio <= MOST_TO_PEER


def show(report, expected):
    system, times = report["system"], report["median_ms"]
    print(f"\n{system['cpu']}, Python {system['python']}, onnxruntime {system['onnxruntime']}")
    print(f"  {'method':<10}{'same as host':>14}{'median ms':>11}{'to peer':>9}")
    shares = []
    for method in TRAINERS:
        pairs = zip(report["fixes"][method], expected["fixes"][method], strict=True)
        same = sum(agree(*pair) for pair in pairs)
        shares.append(same / SCANS)
        verdict = "" if shares[-1] >= LEAST_AGREEMENT else "  FAILED"
        ratio = times[method] / times["peer"]
        print(f"  {method:<10}{f'{same} of {SCANS}':>14}{times[method]:>11.2f}{ratio:>9.2f}{verdict}")
    for other in sorted(times.keys() - TRAINERS.keys()):
        print(f"  {other:<10}{'':>14}{times[other]:>11.2f}{times[other] / times['peer']:>9.2f}")
    return min(shares) >= LEAST_AGREEMENT


if __name__ == "__main__":
    sys.exit(main())

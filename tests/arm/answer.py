"""``answer.py WORK OUT [LIB]``: answer WORK's scans with each of its models, and time them beside the peer.

The same script runs on the host and on ARM. There LIB, which the kit installed, is all that it can import.
"""

import json
import sys
import time
from pathlib import Path

TIMED_SCANS = 20


def main(work, out):
    import edgeloc
    from benchmarks.peer import Peer, PeerModel, median_ms
    from benchmarks.release import release_locator
    from edgeloc.diagnostics.bench import bench

    scans = json.loads((work / "scans.json").read_text())
    models = sorted(work.glob("*.edgeloc"))
    locators = {path.stem: edgeloc.Locator.load(path) for path in models}
    fixes = {
        name: [locator.locate(scan, guess=True).to_json() for scan in scans]
        for name, locator in locators.items()
    }
    names = tuple(json.loads((work / "peer.json").read_text()))
    peer = Peer(PeerModel(names, (work / "floor.onnx").read_bytes(), (work / "position.onnx").read_bytes()))
    contenders = {name: locator.locate for name, locator in locators.items()} | {"peer": peer.locate}
    if (work / "release.model").exists():
        contenders["release"] = release_locator(work / "release.model").locate
    report = {
        "fixes": fixes,
        # On a busy machine, the wall clock would charge the slower contenders for other programs' turns.
        "median_ms": median_ms(contenders, scans[:TIMED_SCANS], rounds=4, clock=time.thread_time),
        "system": vars(bench(models[0], count=5)),
        "edgeloc": edgeloc.__file__,
    }
    out.write_text(json.dumps(report))


if __name__ == "__main__":
    sys.path[:0] = [*sys.argv[3:], str(Path(__file__).resolve().parents[2])]
    main(Path(sys.argv[1]), Path(sys.argv[2]))

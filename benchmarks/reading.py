"""Time and memory to read surveys, and to refuse those past the limits. All files but UJI's are synthetic.

Each file is read in a process of its own, under a cap on memory. Times are processor time. Linux only.
"""

import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.datasets import folder
from edgeloc.errors import SurveyError
from edgeloc_train.readers import read_surveys
from edgeloc_train.survey import MAX_SCANS

MEMORY_CAP = 2**30


def campus() -> Iterator[tuple[int, int, float, dict[str, int]]]:
    """200,000 scans of 20 readings, over 5,000 access points."""
    rng = np.random.default_rng(0)
    names = [number.to_bytes(6).hex(":") for number in range(5000)]
    for scan in range(200_000):
        first = scan % 4981
        levels = rng.integers(-95, -35, 20).tolist()
        yield scan, scan % 5, scan // 10 * 0.25, dict(zip(names[first : first + 20], levels, strict=True))


def campus_json() -> Iterator[bytes]:
    for scan, floor, x, readings in campus():
        record = {"time": 1.7e9 + scan, "floor": floor, "x": x, "y": 1, "readings": readings}
        yield f"{json.dumps(record)}\n".encode()


def campus_long() -> Iterator[bytes]:
    yield b"scan,time,floor,x,y,bssid,rssi\n"
    for scan, floor, x, readings in campus():
        start = f"{scan},{1.7e9 + scan},{floor},{x},1"
        yield "".join(f"{start},{name},{level}\n" for name, level in readings.items()).encode()


def uji(copies: int) -> list[bytes]:
    header, rows = (folder("ujiindoorloc") / "trainingData.csv").read_bytes().split(b"\n", 1)
    return [header + b"\n", *[rows] * copies]


def too_many(header: bytes, row: bytes) -> Iterator[bytes]:
    yield header
    yield from (row % scan for scan in range(MAX_SCANS + 1))


def bomb(header: bytes, filling: bytes) -> list[bytes]:
    """10 GiB, unpacked."""
    return [gzip.compress(header), *[gzip.compress(filling * (2**20 // len(filling)))] * 10_240]


FILES: dict[str, Callable[[], Iterator[bytes] | list[bytes]]] = {
    "UJIIndoorLoc, training": lambda: uji(1),
    "the same, ten times over": lambda: uji(10),
    "campus, JSON Lines": campus_json,
    "campus, long table": campus_long,
    "campus, long table by time": lambda: (rows.replace(b"scan,", b"unused,") for rows in campus_long()),
    "too many scans, JSON Lines": lambda: too_many(b"", b'{"floor":%d,"readings":{"a":-50}}\n'),
    "too many scans, wide table": lambda: too_many(b"floor,ap1\n", b"%d,-50\n"),
    "too many scans, long table": lambda: too_many(b"scan,room,bssid,rssi\n", b"%d,a,m,-50\n"),
    "gzip bomb, one line": lambda: bomb(b"room,ap1\n", b"a"),
    "gzip bomb, empty lines": lambda: bomb(b"room,ap1\n", b"\n"),
    "gzip bomb, scans": lambda: bomb(b"", b'{"room":"a","readings":{"m":-50}}\n'),
}


def measure(path: str) -> None:
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + MEMORY_CAP, held + MEMORY_CAP))
    start = time.process_time()
    try:
        outcome = f"{len(read_surveys([path])):,} scans"
    except SurveyError as error:
        outcome = f"refused{str(error).removeprefix(path):.60}"
    seconds = time.process_time() - start
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    print(f"{seconds:5.1f} s {peak:5.0f} MiB  {outcome}")


def main() -> None:
    for name, content in FILES.items():
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(content())
            file.flush()
            print(f"{name:28}", end="", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks.reading", file.name], check=True)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()

"""`edgeloc serve` under load, on Linux: many tags over HTTP on loopback, and a day out of a long history."""

import asyncio
import http.client
import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
import numpy as np

from benchmarks import datasets
from benchmarks.measuring import saved_model
from edgeloc.model.file import write_model
from edgeloc_hub.database import Database
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train

P99_LIMIT_MS, MEMORY_LIMIT_MB, DAY_LIMIT_MS = 250, 200, 100
TOKEN, SCAN_KEY = "token-of-the-benchmark", "key-of-the-benchmark"
DAY = 86400
BUSY_DEVICE_SECONDS = 10
"""The device whose day is fetched scans as often as `watch` does by default."""


@contextmanager
def hub(folder: Path) -> Iterator[tuple[int, int]]:
    """A hub on one core. Yields its port and its process id."""
    core = max(os.sched_getaffinity(0))
    with subprocess.Popen(
        [sys.executable, "-m", "edgeloc", "serve", folder, "--port", "0"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"EDGELOC_TOKEN": TOKEN, "EDGELOC_SCAN_KEY": SCAN_KEY},
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    ) as process:
        try:
            line = process.stderr.readline()
            if not (found := re.search(r":(\d+)/", line)):
                raise SystemExit(f"The hub did not start: {line}")
            get(int(found[1]), "devices")
            yield int(found[1]), process.pid
        finally:
            process.terminate()


def get(port: int, path: str) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", f"/api/{path}", headers={"Authorization": f"Bearer {TOKEN}"})
        return connection.getresponse().read()


def peak_mb(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def post(port: int, device: int, scan: bytes, due: float) -> float | None:
    """Milliseconds from when the scan was due to its answer, on a connection of its own as most tags make."""
    head = (
        f"POST /api/scans?device=tag-{device} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
        f"Authorization: Bearer {SCAN_KEY}\r\nContent-Length: {len(scan)}\r\n\r\n"
    )
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            writer.write(head.encode() + scan)
            answer = await reader.read()
    except OSError:
        return None
    return (time.monotonic() - due) * 1000 if answer.startswith(b"HTTP/1.1 200") else None


async def watch_events(port: int, fixes: list[int]) -> None:
    """Stands for a browser with the map open."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        writer.write(f"GET /api/events HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
        async for line in reader:
            fixes[0] += line == b"event: fix\n"


async def load(port: int, scans: list[bytes], devices: int, rate: int, seconds: int):
    """Sends on schedule, whether or not earlier scans have been answered."""
    streamed, posts = [0], []
    browser, start = asyncio.create_task(watch_events(port, streamed)), time.monotonic() + 1
    for number in range(rate * seconds):
        await asyncio.sleep((due := start + number / rate) - time.monotonic())
        posts.append(asyncio.create_task(post(port, number % devices, scans[number % len(scans)], due)))
    delays = await asyncio.gather(*posts)
    await asyncio.sleep(1)
    browser.cancel()
    return delays, streamed[0]


def verdict(text: str, is_met: bool) -> bool:
    print(f"  {text}{'' if is_met else '  MISSED'}")
    return is_met


def serve_tags(folder: Path, scans: list[bytes], devices: int, rate: int, seconds: int) -> bool:
    with hub(folder) as (port, pid):
        before = cpu_seconds(pid)
        delays, streamed = asyncio.run(load(port, scans, devices, rate, seconds))
        cpu, memory = cpu_seconds(pid) - before, peak_mb(pid)
        stored = get(port, "history.csv").count(b"\n") - 1
    answered = [delay for delay in delays if delay is not None]
    median, p99 = np.percentile(answered, (50, 99))
    print(f"{len(delays):,} scans from {devices:,} devices, {rate} a second, with history on and one stream")
    print(f"  CPU: {1000 * cpu / len(delays):.2f} ms a scan, or {cpu / seconds:.0%} of its core")
    counts = f"Answered {len(answered):,}, stored {stored:,}, streamed {streamed:,} (target: none lost)"
    return all(
        [
            verdict(counts, len(answered) == stored == len(delays) <= streamed),
            verdict(f"Median {median:.1f} ms, p99 {p99:.1f} ms (target: {P99_LIMIT_MS})", p99 < P99_LIMIT_MS),
            verdict(f"Peak memory {memory:.0f} MB (target: {MEMORY_LIMIT_MB})", memory <= MEMORY_LIMIT_MB),
        ]
    )


def fill_history(path: Path, fixes: int, devices: int, days: int) -> float:
    """Made-up fixes in the order of time, as a hub would store them. Returns when they begin."""
    start, step = time.time() - days * DAY, days * DAY / fixes
    turn = max(round(BUSY_DEVICE_SECONDS / step), 1)
    with closing(Database(path)) as database, database.transaction() as connection:
        names = [(number, f"tag-{number}") for number in range(devices)]
        connection.executemany("INSERT INTO devices (id, device) VALUES (?, ?)", names)
        connection.execute("PRAGMA cache_size = -200000")
        connection.execute(
            "WITH RECURSIVE counter(n) AS (VALUES (0) UNION ALL SELECT n + 1 FROM counter LIMIT :fixes) "
            "INSERT INTO fixes SELECT NULL, iif(n % :turn, 1 + n % (:devices - 1), 0), "
            "CAST(:start + n * :step AS INTEGER), :start + n * :step, 'ok', NULL, n % 3, "
            "'room ' || (n % 40), n % 997 / 9.7, n % 991 / 19.3, n % 89 / 13.0, n % 97 / 97.0, "
            "25, 24, NULL FROM counter",
            {"fixes": fixes, "turn": turn, "devices": devices, "start": start, "step": step},
        )
    return start


def look_back(folder: Path, fixes: int, devices: int) -> bool:
    days = 20
    start = fill_history(folder / "hub.sqlite", fixes, devices, days)
    megabytes = (folder / "hub.sqlite").stat().st_size / 1e6
    with hub(folder) as (port, pid):
        times, before = [], cpu_seconds(pid)
        for day in range(days):
            began = time.perf_counter()
            answer = get(
                port, f"devices/tag-0/history?since={start + day * DAY}&until={start + (day + 1) * DAY}"
            )
            times.append((time.perf_counter() - began) * 1000)
        cpu = cpu_seconds(pid) - before
    print(f"{fixes:,} made-up fixes of {devices:,} devices, in {megabytes:.0f} MB")
    print(f"  CPU: {1000 * cpu / days:.0f} ms for one device's day of {len(json.loads(answer)):,} fixes")
    median = statistics.median(times)
    return verdict(
        f"Median {median:.0f} ms, most {max(times):.0f} ms (target: {DAY_LIMIT_MS})", median < DAY_LIMIT_MS
    )


@click.command(help=__doc__)
@click.option(
    "--site", type=click.Choice(["simulated", "uji", "tampere", "library", "mall"]), default="simulated"
)
@click.option(
    "--model", type=click.Path(exists=True, path_type=Path), help="That site's model, to skip training."
)
@click.option("--only", type=click.Choice(["tags", "history"]))
@click.option("--devices", default=1000, show_default=True)
@click.option("--rate", default=300, show_default=True, help="Scans a second from the tags.")
@click.option("--seconds", default=60, show_default=True)
@click.option("--fixes", default=5_000_000, show_default=True, help="In the history.")
def main(site: str, model: Path | None, only: str | None, devices: int, rate: int, seconds: int, fixes: int):
    met = True
    if only != "history":
        simulated = SimulatedSite()
        split = (
            datasets.Split(simulated.survey(), simulated.sample(1111))
            if site == "simulated"
            else datasets.load(site)
        )
        # A prime number of scans, so that no device sends the same one twice running.
        scans = [json.dumps(scan.readings).encode() for scan in itertools.islice(split.test.scans(), 1109)]
        print(f"Site: {site}")
        with tempfile.TemporaryDirectory() as folder:
            if model or site != "simulated":
                shutil.copy(model or saved_model(site), Path(folder, "site.edgeloc"))
            else:
                write_model(train(split.train), Path(folder, "site.edgeloc"))
            met &= serve_tags(Path(folder), scans, devices, rate, seconds)
    if only != "tags":
        with tempfile.TemporaryDirectory() as folder:
            met &= look_back(Path(folder), fixes, devices)
    if not met:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()

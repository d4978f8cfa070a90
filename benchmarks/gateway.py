"""`edgeloc watch` under load, on Linux: many tags or a flooding one through Mosquitto, and a long replay."""

import itertools
import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks import datasets
from benchmarks.measuring import saved_model
from edgeloc.model.file import write_model
from edgeloc_train.simulation import SimulatedSite
from edgeloc_train.training import train

MEMORY_LIMIT_MB = 120
QUIET_SCANS, BURST, FLOOD_RATE, MOST_DELAY = 20, 150_000, 2000, 2.0
FLAT_MB = 2
"""The most that memory may grow over the last three quarters of a replay."""


@contextmanager
def running(*command: object, **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def watch(model: Path, *arguments: object, **options):
    return running(sys.executable, "-m", "edgeloc", "watch", "--model", model, *arguments, **options)


def pinned() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@contextmanager
def mosquitto(folder: Path) -> Iterator[int]:
    """A broker with default limits, on a free port of loopback."""
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    if not program:
        raise SystemExit("This needs Mosquitto: apt install mosquitto")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    with running(program, "-c", folder / "mosquitto.conf", stderr=subprocess.PIPE, text=True) as broker:
        if not any(" running" in line for line in broker.stderr):
            raise SystemExit("Mosquitto did not start")
        yield port


def megabytes(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def serve_tags(model: Path, scans: list[str], devices: int, rate: int, seconds: int, folder: Path) -> bool:
    """Each scan carries the time that it was sent, which comes back in its fix."""
    delays: dict[tuple[str, float], float] = {}
    ready, done, total = threading.Event(), threading.Event(), rate * seconds

    def receive(_, __, message) -> None:
        ready.set()
        if message.topic.endswith("/fix"):
            fix = json.loads(message.payload)
            delays.setdefault((fix["device"], fix["time"]), time.time() - fix["time"])
        if len(delays) == total:
            done.set()

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = receive
    client.max_inflight_messages_set(0)
    with mosquitto(folder) as port:
        arguments = ("--mqtt", f"mqtt://127.0.0.1:{port}", "--tags", "--no-radio", "--device", "hub")
        options = {"preexec_fn": pinned, "stdout": subprocess.DEVNULL}
        with watch(model, *arguments, "--timeout", seconds + 600, **options) as gateway:
            client.connect("127.0.0.1", port)
            client.subscribe([("edgeloc/+/fix", 1), ("edgeloc/hub/availability", 1)])
            client.loop_start()
            if not ready.wait(60):
                raise SystemExit("The gateway did not come online")
            start, cpu = time.monotonic(), cpu_seconds(gateway.pid)
            for number, scan in zip(range(total), itertools.cycle(scans)):
                time.sleep(max(0, start + number / rate - time.monotonic()))
                payload = f'{{"time": {time.time()}, "readings": {scan}}}'
                client.publish(f"edgeloc/tag-{number % devices}/scan", payload, qos=1)
            sending = time.monotonic() - start
            done.wait(10)
            busy, peak = (cpu_seconds(gateway.pid) - cpu) / sending, megabytes(gateway.pid, "VmHWM")
            client.disconnect()
    median, p99 = 1000 * np.percentile(list(delays.values()) or [np.nan], [50, 99])
    print(
        f"Tags: {total:,} scans from {devices:,} devices at {total / sending:.0f} a second, "
        f"{total - len(delays)} lost. Scan to fix: median {median:.1f} ms, 99th percentile {p99:.0f} ms. "
        f"Gateway: {busy:.0%} of one core, {peak:.0f} MB."
    )
    return len(delays) == total and total / sending > 0.99 * rate


def send_flood(port: int, scans: list[str], rate: int | None, count: int) -> None:
    """With no rate, as fast as paho can."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", port)
    start = time.monotonic()
    for number, scan in zip(range(count), itertools.cycle(scans)):
        if rate:
            time.sleep(max(0, start + number / rate - time.monotonic()))
        client.publish("edgeloc/loud/scan", scan)
        while client.want_write():
            client.loop(0.1)
    client.disconnect()


def flood(model: Path, scans: list[str], rate: int | None, folder: Path) -> bool:
    """A quiet tag sends its scans while a loud one floods the gateway, in a burst or at a steady rate."""
    delays, ready, log = {}, threading.Event(), folder / "flood.log"

    def receive(_, __, message) -> None:
        ready.set()
        if message.topic.endswith("/fix"):
            sent = json.loads(message.payload)["time"]
            delays.setdefault(sent, time.time() - sent)

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = receive
    gap = 1.0 if rate else 0.2
    with mosquitto(folder) as port, log.open("w") as errors:
        arguments = ("--mqtt", f"mqtt://127.0.0.1:{port}", "--tags", "--no-radio", "--device", "hub")
        loud = multiprocessing.Process(
            target=send_flood, args=(port, scans, rate, rate * QUIET_SCANS if rate else BURST)
        )
        with watch(model, *arguments, preexec_fn=pinned, stdout=subprocess.DEVNULL, stderr=errors) as gateway:
            client.connect("127.0.0.1", port)
            client.subscribe([("edgeloc/quiet/fix", 1), ("edgeloc/hub/availability", 1)])
            while not ready.is_set() and gateway.poll() is None:
                client.loop()
            loud.start()
            client.loop_start()
            for scan in scans[:QUIET_SCANS]:
                time.sleep(gap)
                client.publish("edgeloc/quiet/scan", f'{{"time": {time.time()}, "readings": {scan}}}', qos=1)
            loud.join()
            time.sleep(2 * MOST_DELAY)
            peak = megabytes(gateway.pid, "VmHWM")
            client.disconnect()
    slowest, is_named = max(delays.values(), default=np.nan), "loud" in log.read_text()
    print(
        f"Beside {f'{rate:,} scans a second' if rate else f'a burst of {BURST:,} scans'}: a quiet tag got "
        f"{len(delays)} fixes (target {QUIET_SCANS}), the slowest in {slowest:.2f} s"
        f"{f' (target {MOST_DELAY:g})' if rate else ''}. The log {'names' if is_named else 'omits'} "
        f"the loud one. Gateway: {peak:.0f} MB."
    )
    return len(delays) == QUIET_SCANS and is_named and (not rate or slowest <= MOST_DELAY)


def replay(model: Path, scans: list[str], devices: int, total: int) -> bool:
    def feed(pipe) -> None:
        for number, scan in zip(range(total), itertools.cycle(scans)):
            moment, device = 3 * number / devices, number % devices
            pipe.write(f'{{"time": {moment}, "device": "tag-{device}", "readings": {scan}}}\n'.encode())
        pipe.flush()

    sizes = []
    with watch(model, "--input", "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as gateway:
        threading.Thread(target=feed, args=(gateway.stdin,), daemon=True).start()
        for count, _ in enumerate(itertools.islice(gateway.stdout, total), 1):
            if count % (total // 4) == 0:
                sizes.append(megabytes(gateway.pid, "VmRSS"))
        peak, cpu = megabytes(gateway.pid, "VmHWM"), cpu_seconds(gateway.pid)
        gateway.stdin.close()
        count += len(gateway.stdout.readlines())
    print(
        f"Replay: {count:,} fixes for {total:,} scans from {devices:,} devices, "
        f"{total / cpu:,.0f} a CPU second. "
        f"Memory after each quarter: {', '.join(f'{size:.1f}' for size in sizes)} MB; peak {peak:.1f} MB."
    )
    return count == total and peak < MEMORY_LIMIT_MB and max(sizes) - sizes[0] <= FLAT_MB


@click.command(help=__doc__)
@click.option(
    "--site", type=click.Choice(["simulated", "uji", "tampere", "library", "mall"]), default="simulated"
)
@click.option(
    "--model", type=click.Path(exists=True, path_type=Path), help="That site's model, to skip training."
)
@click.option("--only", type=click.Choice(["tags", "flood", "replay"]))
@click.option("--devices", default=1000, show_default=True)
@click.option("--rate", default=500, show_default=True, help="Scans a second from the tags.")
@click.option("--seconds", default=60, show_default=True)
@click.option("--replayed", default=200_000, show_default=True)
def main(
    site: str, model: Path | None, only: str | None, devices: int, rate: int, seconds: int, replayed: int
):
    simulated = SimulatedSite()
    split = (
        datasets.Split(simulated.survey(), simulated.sample(1111))
        if site == "simulated"
        else datasets.load(site)
    )
    # A prime number of scans, so that no device sends the same one twice running.
    scans = [json.dumps(scan.readings) for scan in itertools.islice(split.test.scans(), 1109)]
    print(f"Site: {site}")
    with tempfile.TemporaryDirectory() as folder:
        if model is None and site != "simulated":
            model = saved_model(site)
        elif model is None:
            model = Path(folder, "site.edgeloc")
            write_model(train(split.train), model)
        os.environ["EDGELOC_STATE"] = folder
        met = only not in (None, "tags") or serve_tags(model, scans, devices, rate, seconds, Path(folder))
        for flood_rate in (None, FLOOD_RATE):
            met &= only not in (None, "flood") or flood(model, scans, flood_rate, Path(folder))
        met &= only not in (None, "replay") or replay(model, scans, devices, replayed)
    if not met:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()

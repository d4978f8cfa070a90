"""How long each of the hub's pages and routes takes, on a simulated site that has run for a month.

Pages and a tag's day are timed by the clock while the tags move. The routes are then timed by the hub's
processor time, with the tags stopped. `--tenfold` compares those with a site of a tenth of the size.
"""

import json
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.crowd import RECEIVERS, SITE, crowd, models
from benchmarks.gateway import cpu_seconds, megabytes
from benchmarks.history import DAY, HOUR, MOVING_SHARE, REAL_TAGS, fill, median_ms
from benchmarks.hub import TOKEN, call, get
from benchmarks.hub_tags import batches, play, set_up, site_hub
from benchmarks.measuring import Targets
from edgeloc import Locator
from edgeloc.gateway.sample import PERIOD_SCANS
from edgeloc.gateway.sinks.keeper import Keeper
from edgeloc_hub.database import Database
from edgeloc_hub.settings import HubSettings, StoredSettings
from edgeloc_train.simulation.demo import survey_lines
from edgeloc_train.simulation.plan import draw_plan, plan_transform
from tests.simulation.tags import errands, tracked

MOST_MILLISECONDS = 200
EVENTS_A_DAY, SURVEYED_SCANS = 20, 20
"""Both are for each tag."""
_IDLE_SHARE = 0.05
_STEEPEST = 6
PAGES = (
    *("history", "history?device=tag-0", "alerts", "survey", "records", "model", "health", "acceptance"),
    *("start", "connect", "receivers", "tags", "anchors", "planning", "plans", "zones", "settings", "live"),
)

_COUNT_REQUESTS = """
window.pending = 0;
const plainFetch = fetch;
window.fetch = async (...given) => {
  pending += 1;
  try {
    const response = await plainFetch(...given);
    await response.clone().arrayBuffer();
    return response;
  } finally {
    pending -= 1;
  }
};"""
_OPEN_AND_TIME = """async (name) => {
  const start = performance.now();
  await new Promise((done) => {
    addEventListener("hashchange", done, { once: true });
    location.hash = `#/${name}`;
  });
  do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (pending);
  return performance.now() - start;
}"""


def make_site(folder: Path, tags: int, days: int) -> None:
    rng, model = np.random.default_rng(0), shutil.copy(models()[0], folder / "site.edgeloc")
    ways = (errands(SITE, HOUR, MOVING_SHARE, rng) for _ in range(REAL_TAGS))
    hours = [list(tracked(SITE, Locator.load(model), way, rng)) for way in ways]
    fill(folder / "hub.sqlite", hours, tags, days, rng)
    with closing(Database(folder / "hub.sqlite")) as database:
        StoredSettings(database).change(HubSettings(history_megabytes=2000))
        database.write(
            "WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?) "
            "INSERT INTO events SELECT NULL, 1, ended, 'enter', 'tag-' || (n % ?), NULL, 'A1', 'a', 'room', "
            "ended, NULL FROM numbers, runs",
            [tags * days * EVENTS_A_DAY, tags],
        )
    (folder / "survey.jsonl").write_text(survey_lines(SITE.sample(tags * SURVEYED_SCANS)))
    keeper = Keeper(folder / "recent.jsonl", [], 0)
    for number, scan in enumerate(SITE.sample(days * PERIOD_SCANS, seed=2).scans()):
        keeper.add(replace(scan, device=f"tag-{number % tags}"), number * DAY / PERIOD_SCANS)
    keeper.save()


def set_up_site(port: int) -> None:
    set_up(port, has_alerts=True)
    plan = json.loads(call(port, "POST", "plans?floor=0", draw_plan(SITE, 0)))
    placement = {"by": "transform", "transform": plan_transform(SITE)}
    call(port, "PUT", f"plans/{plan['id']}/placement", placement)
    anchors = [{"id": name, "floor": 0, "x": 4 * n, "y": 10} for n, name in enumerate(RECEIVERS)]
    call(port, "PATCH", "anchors", anchors)


@contextmanager
def moving_tags(port: int, send: Callable[[str, bytes], object], tags: int) -> Iterator[None]:
    """It begins once they have raised an alert, and the hub has trained with the receivers that it hears."""

    def keep_moving() -> None:
        for _ in play(cycle(batches(crowd(tags, 20))), send):
            if is_over.is_set():
                return

    is_over, mover = threading.Event(), threading.Thread(target=keep_moving)
    mover.start()
    try:
        while not json.loads(get(port, "alerts")) or json.loads(get(port, "teaching"))["pending"]:
            time.sleep(1)
        yield
    finally:
        is_over.set()
        mover.join()


def wait_until_idle(pid: int) -> None:
    """The hub's chores would count as a route's time."""
    while True:
        before = cpu_seconds(pid)
        time.sleep(1)
        if cpu_seconds(pid) - before < _IDLE_SHARE:
            return


def time_pages(port: int, targets: Targets) -> None:
    """From the tap on a page's link until all its requests are answered and it is drawn."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-gpu"],
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(_COUNT_REQUESTS)
        page.goto(f"http://127.0.0.1:{port}/#login={TOKEN}")
        page.get_by_text("devices live").wait_for(timeout=300_000)
        rounds = [[page.evaluate(_OPEN_AND_TIME, name) for name in PAGES] for _ in range(3)]
    for name, times in zip(PAGES, zip(*rounds, strict=True), strict=True):
        targets.check(f"Page {name}, ms", statistics.median(times), most=MOST_MILLISECONDS)
        targets.check(f"Page {name}, the first time", times[0])


def time_routes(port: int, pid: int, tags: int) -> dict[str, float]:
    """In processor milliseconds: each route that reads and needs no parameter, and the usual others."""
    # This is Linux's clock of another process's processor time. /proc counts only hundredths of a second.
    clock = ~pid << 3 | 2

    def milliseconds(method: str, path: str, content: object = None) -> float:
        began = time.clock_gettime(clock)
        call(port, method, path, content)
        return 1000 * (time.clock_gettime(clock) - began)

    described, day = json.loads(get(port, "openapi.json"))["paths"], time.time() - DAY
    reads = {
        path: path
        for path, methods in described.items()
        if "get" in methods and "{" not in path and not path.endswith(("/events", "/backup"))
    }
    reads["/api/history"] = f"history?at={day}"
    reads["/api/history.csv"] = f"history.csv?since={day}&until={day + HOUR}"
    for route in ("history", "history.csv", "time-spent"):
        reads[f"/api/devices/D/{route}, a day"] = f"devices/tag-0/{route}?since={day}"
    times = {f"GET {name}": min(milliseconds("GET", path) for _ in range(3)) for name, path in reads.items()}
    table = "\n".join(["name,type,id", *(f"tag-{n},Bed,c3000000{n:04x}" for n in range(tags))]).encode()
    writes = (
        ("POST", "register", table),
        ("PUT", "tags/new", {"ids": ["c3:00:00:01:00:00"], "type": "Pump"}),
        ("PUT", "devices/tag-1/name", {"name": "Bed 1"}),
        ("POST", "zones", {"name": "Ward", "rooms": ["0A1"]}),
        ("PATCH", "settings", {"unit": "m"}),
        ("POST", "survey/file", survey_lines(SITE.sample(tags, seed=1)).encode()),
        ("POST", "survey/rename", {"room": "0A2", "name": "Office"}),
        ("POST", "survey/drop", {"room": "0B1"}),
        ("DELETE", "devices/tag-2", None),
    )
    return times | {
        f"{method} /api/{path}": milliseconds(method, path, body) for method, path, body in writes
    }


def measure(tags: int, days: int, targets: Targets | None) -> dict[str, float]:
    """The routes' milliseconds, and the hub's memory. With ``targets``, it times the pages too."""
    with tempfile.TemporaryDirectory() as name:
        make_site(Path(name), tags, days)
        with site_hub(Path(name), "http", tags) as (port, pid, send):
            set_up_site(port)
            with moving_tags(port, send, tags):
                if targets:
                    time_pages(port, targets)
                    day, _ = median_ms(port, f"devices/tag-0/history?since={time.time() - DAY}")
                    targets.check("One tag's day, ms", day, most=MOST_MILLISECONDS)
            wait_until_idle(pid)
            return time_routes(port, pid, tags) | {"Peak MB": megabytes(pid, "VmHWM")}


@click.command(help=__doc__)
@click.option("--tags", default=500, show_default=True)
@click.option("--days", default=30, show_default=True)
@click.option("--tenfold", is_flag=True)
def main(tags: int, days: int, tenfold: bool) -> None:
    targets = Targets()
    large = measure(tags, days, targets)
    for name, value in sorted(large.items(), key=lambda item: -item[1]):
        targets.check(name, value)
    if tenfold:
        small = measure(tags // 10, days, None)
        growths = {name: large[name] / small[name] for name in large}
        for name in ("Peak MB", *sorted(growths, key=growths.get, reverse=True)[:_STEEPEST]):
            targets.check(f"At ten times the size, times as much: {name}", growths[name], most=10)
    targets.finish()


if __name__ == "__main__":
    main()

"""What a monitoring system may know of the hub: that it works, and counts that name nobody and no place."""

import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args, get_type_hints

from edgeloc import __version__
from edgeloc_hub.hub import Hub
from edgeloc_hub.status import Problem, read_status

STALL_SECONDS = 30
"""The station does its chores each second. Loading a large model on a Pi holds them up, but for less."""


@dataclass(frozen=True)
class _Metric:
    name: str
    meaning: str
    values: int | Mapping[str, int]
    """Where there are several, by the value of ``label``. That is the hub's own word, never a user's."""
    label: str = "state"


def is_answering(hub: Hub) -> bool:
    """It sends the station no work, so that asking often cannot slow it."""
    last = hub.intake.last_tick
    return last is not None and time.monotonic() - last < STALL_SECONDS and not hub.station.stopping.is_set()


def prometheus_text(hub: Hub) -> str:
    lines = []
    for metric in _measure(hub):
        name, kind = f"edgeloc_{metric.name}", "counter" if metric.name.endswith("_total") else "gauge"
        lines += [f"# HELP {name} {metric.meaning}", f"# TYPE {name} {kind}"]
        if isinstance(metric.values, Mapping):
            lines += [f'{name}{{{metric.label}="{key}"}} {value:d}' for key, value in metric.values.items()]
        else:
            lines.append(f"{name} {metric.values:d}")
    return "\n".join(lines) + "\n"


def _measure(hub: Hub) -> Iterator[_Metric]:
    status = read_status(hub, "viewer")
    offline = sum(receiver.silent for receiver in status.receivers)
    devices = {"online": status.live_devices, "silent": status.devices - status.live_devices}
    present = {problem.code for problem in status.problems}
    problems = {code: code in present for code in get_args(get_type_hints(Problem)["code"])}
    yield _Metric("info", "The hub's version.", {__version__: 1}, "version")
    yield _Metric("answering", "1 while the station answers scans.", is_answering(hub))
    yield _Metric("fixes_total", "Scans answered since the start.", hub.intake.fixes.copy(), "status")
    yield _Metric("devices", "Devices in the list.", devices)
    yield _Metric(
        "receivers", "Fixed receivers.", {"online": len(status.receivers) - offline, "offline": offline}
    )
    yield _Metric("problem", "1 for each problem that the status reports.", problems, "code")
    yield _Metric("open_alerts", "Alerts that are open.", hub.alerts.counts(), "kind")
    yield _Metric("database_bytes", "The size of the database.", hub.database.size())
    yield _Metric(
        "disk_free_bytes", "Free space in the hub's folder.", shutil.disk_usage(hub.folder.path).free
    )

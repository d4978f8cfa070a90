"""When a scan was taken, on the hub's clock. It may have waited in a tag, whose clock may be wrong."""

import math
from collections import OrderedDict
from dataclasses import dataclass

from edgeloc.scan import Scan
from edgeloc.tracking import MAX_DEVICES

SCAN_SECONDS = 3.0
"""How long a Wi-Fi scan takes."""

_DRIFT = 1e-3
"""The most seconds that a tag's clock loses in a second."""


@dataclass(frozen=True, slots=True)
class Timing:
    """A device's latest scan."""

    began: float
    taken: float
    own_time: float | None
    offset: float | None
    """The least that the device's scans have lagged, which is how far its clock is behind."""


class ScanTimes:
    def __init__(self) -> None:
        self._latest: OrderedDict[str, Timing] = OrderedDict()

    def note(self, device: str, scan: Scan, now: float, is_surveying: bool) -> Timing:
        """A clock is only learnt between visits. In one, a backlog must not pass for a slow clock."""
        before = self._latest.pop(device, None)
        offset = before.offset if before else None
        taken = now
        if scan.time is not None:
            lag = now - scan.time
            if before is None or offset is None:
                offset = min(lag, 0) if is_surveying else lag
            elif not is_surveying and scan.time < (before.own_time or -math.inf):
                offset = lag
            else:
                offset = min(lag, offset + (0 if is_surveying else _DRIFT * max(now - before.taken, 0)))
            taken = scan.time + offset
        began = taken - SCAN_SECONDS
        if before:
            # A radio takes one scan at a time.
            began = min(max(began, before.taken), taken)
        self._latest[device] = timing = Timing(began, taken, scan.time, offset)
        if len(self._latest) > MAX_DEVICES:
            self._latest.popitem(last=False)
        return timing

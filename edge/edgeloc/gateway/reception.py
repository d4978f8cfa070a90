"""Live packets, and the scans that they make."""

import math
import threading
import time
from collections.abc import Mapping
from itertools import islice

from edgeloc.gateway.inbox import Arrival
from edgeloc.model.manifest import Manifest
from edgeloc.packets.joining import STEP_SECONDS, Joiner, ReceiverStatus
from edgeloc.packets.links import LEAST_HOLD_SECONDS
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.packets.renaming import OldNames
from edgeloc.packets.screening import Screen
from edgeloc.scan import Scan


class Reception:
    """Joins on the monotonic clock, since a Pi's wall clock jumps once the network is up."""

    def __init__(self) -> None:
        self.renaming = OldNames({})
        self._joiner, self._screen = Joiner(), Screen()
        self._renamed: Mapping[str, str] = {}
        self._known: tuple[str, ...] = ()
        self._last_at_home = -math.inf
        self._waiting: dict[str | None, Scan] = {}
        self._lock = threading.Lock()

    def use(self, manifest: Manifest) -> None:
        with self._lock:
            self._known = manifest.access_points
            self._joiner.expect(self._known)
            self._screen.use(manifest)
        self.rename(self._renamed)

    def rename(self, renamed: Mapping[str, str]) -> None:
        """Takes each receiver's new name by its old one, in place of those given before."""
        with self._lock:
            for old, new in renamed.items() - self._renamed.items():
                self._joiner.rename(old, new)
            self._renamed, self.renaming = renamed, OldNames(renamed, self._known)

    def add(self, arrival: Arrival) -> list[Packet | ReceiverState]:
        """Gives packets the wall time of their arrival, and returns the items as sinks should see them."""
        wall, steady, hear = arrival.wall, arrival.steady, self._joiner.hear
        with self._lock:
            items = self.renaming.of_reports(arrival.items)
            for item in items:
                if isinstance(item, ReceiverState):
                    self._joiner.add(item)
                else:
                    item.time = wall
                    hear(item, steady)
        return items

    def seconds_to_wait(self, now: float) -> float:
        """Until there may be a scan to ``take``."""
        return 0.0 if self._waiting else STEP_SECONDS - now % STEP_SECONDS

    def take(self, now: float, most: int) -> list[Scan]:
        """Up to ``most`` of the scans that are due. The tag that has waited longest comes first.

        A new scan replaces one that still waits, so a slow gateway gives fewer fixes, not old ones.
        """
        with self._lock:
            for joined in self._joiner.due(now):
                if scan := self._screen.review(joined):
                    self._waiting[scan.device] = scan
                    if scan.readings:
                        self._last_at_home = now
        return [self._waiting.pop(tag) for tag in list(islice(self._waiting, most))]

    def take_drops(self) -> int:
        """How many packets found no room since the last call."""
        dropped, self._joiner.dropped = self._joiner.dropped, 0
        return dropped

    def receivers(self) -> list[ReceiverStatus]:
        """``last_heard`` is wall time.

        The model's ids may be access points, so they count only once one of them has spoken as a receiver.
        """
        now = time.monotonic()
        with self._lock:
            found, faults = self._joiner.receivers(now), self._screen.faults
        spoken = [
            each for each in found if each.last_heard is not None or each.state != "offline" or each.fault
        ]
        if {each.receiver for each in spoken}.isdisjoint(self._known):
            found = spoken
        shift, is_empty = time.time() - now, now - self._last_at_home > LEAST_HOLD_SECONDS
        statuses = []
        for each in found:
            fault, heard = each.fault or faults.get(each.receiver), each.last_heard
            # While no tag is at home, silence says nothing against a receiver that has worked.
            is_idle = is_empty and each.state == "offline" and heard is not None
            state = "offline" if fault else "quiet" if is_idle else each.state
            statuses.append(
                ReceiverStatus(each.receiver, state, None if heard is None else heard + shift, fault)
            )
        return statuses

"""What waits for the station's thread: scans, by device, and packets."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from edgeloc.gateway.fair_queue import FairQueue
from edgeloc.packet import Packet, ReceiverState
from edgeloc.scan import MAX_SCAN_BYTES

MAX_WAITING_BYTES = 4 * MAX_SCAN_BYTES
MAX_WAITING_PACKETS = 100_000
MAX_PACKETS_OF_A_RECEIVER = 10_000
OTHERS = "many others"
"""In a count by sender, this stands for all beyond the first thousand."""
_JOB_BYTES = 512
"""About what Python needs for a waiting job, beside its content."""
_PACKETS_AT_ONCE = 500
_MOST_NAMED = 1000
_FLOOD_SECONDS, _FLOOD_PAUSE = 0.5, 0.02
"""For so long after a sender overfills the inbox, its jobs are this far apart if no other waits."""


@dataclass(slots=True)
class Job:
    run: Callable[[], object]
    drop: Callable[[], object] | None = None
    """Called instead, from any thread, if there is no room for the job or the run ends."""


@dataclass(slots=True)
class Arrival:
    item: Packet | ReceiverState
    wall: float
    steady: float


class Inbox:
    """A queue between threads. When it is full, the sender that takes most room loses its oldest job."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: FairQueue[Job] = FairQueue()
        self._packets: deque[Arrival] = deque()
        self._packets_of: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._added: Counter[str] = Counter()
        self._flooded_until = 0.0
        self._is_closed = False

    def add(self, sender: str, job: Job, size: int = 0) -> None:
        with self._changed:
            self._jobs.add(sender, job, size + _JOB_BYTES)
            _count(self._added, sender)
            self._shed(0 if self._is_closed else MAX_WAITING_BYTES)
            if self._jobs.size_of(sender) <= size + _JOB_BYTES:  # else the station knows of this sender
                self._changed.notify()

    def add_packet(self, arrival: Arrival) -> None:
        """Packets stay in the order of their arrival, which joining them needs."""
        receiver = arrival.item.receiver
        with self._changed:
            # A receiver's last will must not be lost to its own flood, so it has a share of its own.
            share = MAX_PACKETS_OF_A_RECEIVER * (1 if isinstance(arrival.item, Packet) else 2)
            if self._packets_of[receiver] >= share or len(self._packets) >= MAX_WAITING_PACKETS:
                _count(self._dropped, receiver)
                return
            self._packets.append(arrival)
            self._packets_of[receiver] += 1
            self._changed.notify()

    def take(self, timeout: float) -> tuple[list[Arrival], Job | None]:
        """Some of the waiting packets and the next job, after waiting up to ``timeout`` for either."""
        with self._changed:
            if time.monotonic() < self._flooded_until:
                # Most of a flood is dropped anyway. Locating it would only take time from the thread that
                # must read it all to find the others' scans.
                pause = min(timeout, _FLOOD_PAUSE)
                self._changed.wait_for(lambda: self._jobs.senders > 1 or self._packets, pause)
            else:
                self._changed.wait_for(lambda: self._jobs or self._packets, timeout)
            arrivals = [self._packets.popleft() for _ in range(min(len(self._packets), _PACKETS_AT_ONCE))]
            for arrival in arrivals:
                self._packets_of[arrival.item.receiver] -= 1
                if not self._packets_of[arrival.item.receiver]:
                    del self._packets_of[arrival.item.receiver]
            return arrivals, self._jobs.take() if self._jobs else None

    def take_drops(self) -> Counter[str]:
        """How much of each sender's was dropped since the last call."""
        with self._changed:
            dropped, self._dropped = self._dropped, Counter()
            return dropped

    def take_counts(self) -> Counter[str]:
        """How many jobs each sender added since the last call."""
        with self._changed:
            added, self._added = self._added, Counter()
            return added

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._shed(0)

    def _shed(self, limit: int) -> None:
        while self._jobs.size > limit:
            sender = self._jobs.largest()
            job = self._jobs.take_from(sender)
            if not self._is_closed:
                _count(self._dropped, sender)
                self._flooded_until = time.monotonic() + _FLOOD_SECONDS
            if job.drop:
                job.drop()


def _count(counts: Counter[str], sender: str) -> None:
    counts[sender if sender in counts or len(counts) < _MOST_NAMED else OTHERS] += 1

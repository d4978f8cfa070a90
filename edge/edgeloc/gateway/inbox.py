"""What waits for the station's thread: scans, by device, and packets."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from edgeloc.gateway.fair_queue import FairQueue
from edgeloc.packet import Packet, ReceiverState
from edgeloc.scan import MAX_SCAN_BYTES

MAX_WAITING_BYTES = 4 * MAX_SCAN_BYTES
MAX_WAITING_PACKETS = 100_000
MAX_PACKETS_OF_A_RECEIVER = 10_000
_JOB_BYTES = 512
"""About what Python needs for a waiting job, beside its content."""
_PACKETS_AT_ONCE = 500
_MOST_NAMED = 1000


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
        self._is_closed = False

    def add(self, sender: str, job: Job, size: int = 0) -> None:
        with self._changed:
            self._jobs.add(sender, job, size + _JOB_BYTES)
            self._shed(0 if self._is_closed else MAX_WAITING_BYTES)
            self._changed.notify()

    def add_packet(self, arrival: Arrival) -> None:
        """Packets stay in the order of their arrival, which joining them needs."""
        receiver = arrival.item.receiver
        with self._changed:
            # A receiver's last will must not be lost to its own flood, so it has a share of its own.
            share = MAX_PACKETS_OF_A_RECEIVER * (1 if isinstance(arrival.item, Packet) else 2)
            if self._packets_of[receiver] >= share or len(self._packets) >= MAX_WAITING_PACKETS:
                self._count_drop(receiver)
                return
            self._packets.append(arrival)
            self._packets_of[receiver] += 1
            self._changed.notify()

    def take(self, timeout: float) -> tuple[list[Arrival], Job | None]:
        """Some of the waiting packets and the next job, after waiting up to ``timeout`` for either."""
        with self._changed:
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

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._shed(0)

    def _shed(self, limit: int) -> None:
        while self._jobs.size > limit:
            sender = self._jobs.largest()
            job = self._jobs.take_from(sender)
            if not self._is_closed:
                self._count_drop(sender)
            if job.drop:
                job.drop()

    def _count_drop(self, sender: str) -> None:
        is_named = sender in self._dropped or len(self._dropped) < _MOST_NAMED
        self._dropped[sender if is_named else "many others"] += 1

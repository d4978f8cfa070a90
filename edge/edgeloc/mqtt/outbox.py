"""The messages that wait for the broker. paho's own queue would silently drop the newest when full."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import NamedTuple

from edgeloc.fair_queue import FairQueue
from edgeloc.mqtt.messages import Message

MAX_WAITING_TOPICS = 20_000


class Parcel(NamedTuple):
    message: Message
    is_counted: bool
    """Its loss is reported. That is not so for a notice of state, which every new session sends again."""


class Outbox:
    """A queue between threads. Topics take turns, and notices take turns with them.

    When it is full, the topic with most messages loses its oldest. The last message of a retained topic
    stays, since the broker would otherwise go on showing an older one as the present state.
    """

    def __init__(self, bound: int) -> None:
        self._bound = bound
        self._lock = threading.Lock()
        self._queue: FairQueue[Message] = FairQueue()
        self._notices: OrderedDict[str, Callable[[], list[Message]]] = OrderedDict()
        self._next: deque[Parcel] = deque()
        self._is_turn_of_notices = True
        self.dropped = 0

    def __bool__(self) -> bool:
        return bool(self._next or self._notices or self._queue)

    @property
    def waiting(self) -> int:
        """How many counted messages wait."""
        with self._lock:
            return self._queue.size + sum(parcel.is_counted for parcel in self._next)

    def add(self, message: Message) -> None:
        with self._lock:
            self._queue.add(message.topic, message)
            while self._queue.size > self._bound:
                topic = self._queue.largest()
                if self._queue.size_of(topic) == 1 and self._queue.senders <= MAX_WAITING_TOPICS:
                    return
                self._queue.take_from(topic)
                self.dropped += 1

    def add_notice(self, subject: str, compose: Callable[[], list[Message]]) -> None:
        """Replaces any waiting notice on that subject. The notice's messages are made when their turn comes.

        If the subject is a topic, the oldest message that waits for that topic goes first.
        """
        with self._lock:
            self._notices[subject] = compose
            if len(self._notices) > MAX_WAITING_TOPICS:
                self._notices.popitem(last=False)

    def put_back(self, parcels: list[Parcel]) -> None:
        with self._lock:
            self._next.extendleft(reversed(parcels))

    def take(self) -> Parcel | None:
        with self._lock:
            while not self._next and self._notices and (self._is_turn_of_notices or not self._queue):
                self._is_turn_of_notices = False
                subject, compose = self._notices.popitem(last=False)
                if self._queue.size_of(subject):
                    self._next.append(Parcel(self._queue.take_from(subject), True))
                self._next.extend(Parcel(message, False) for message in compose())
            if self._next:
                return self._next.popleft()
            self._is_turn_of_notices = True
            return Parcel(self._queue.take(), True) if self._queue else None

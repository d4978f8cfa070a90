"""What goes to the broker, and what comes from it."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = False
    group: str | None = None
    """Set on an optional message, such as discovery: the filter of the topics that are forbidden with it."""
    expires: float = math.inf
    """The monotonic time after which it would mislead, and so is not sent."""

    @property
    def scope(self) -> str:
        """The topic, or filter of topics, that a broker's rules must allow for this message."""
        return self.group or self.topic


@dataclass(slots=True)
class Delivery:
    topic: str
    payload: bytes
    retained: bool
    """The broker kept it from before this client subscribed."""

"""Radios whose place is known, from which a model is made without a survey."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from edgeloc.fix import Label
from edgeloc.site import Space

Kind: TypeAlias = Literal["receiver", "beacon", "access point"]

MAX_ANCHORS = 1000


@dataclass(frozen=True)
class Anchor:
    """A fixed receiver, a beacon or an access point. Its id is the one that scans give it."""

    id: str
    building: Label | None = None
    floor: Label | None = None
    room: str | None = None
    x: float | None = None
    y: float | None = None
    kind: Kind | None = None
    """Where it is None, training tells it from the scans or from the id."""

    @property
    def space(self) -> Space:
        return Space(self.building, self.floor, self.room)

    @property
    def point(self) -> tuple[float, float] | None:
        return None if self.x is None or self.y is None else (self.x, self.y)

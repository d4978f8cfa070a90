"""The answer to one scan."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Label: TypeAlias = int | str
"""A building or a floor: a whole number where the survey's label is one, else text."""


@dataclass(frozen=True)
class Fix:
    """Where a scan was taken. What the survey did not label is None."""

    status: Literal["ok", "unknown"]
    building: Label | None = None
    floor: Label | None = None
    room: str | None = None
    x: float | None = None
    """In the survey's units, or degrees of longitude."""
    y: float | None = None
    """In the survey's units, or degrees of latitude."""
    radius: float | None = None
    """The true point is this close 9 times in 10. In the survey's units, or metres for degrees."""
    confidence: float | None = None
    """The chance that building, floor and room are all right."""
    heard: int = 0
    """How many access points the scan holds."""
    known: int = 0
    """How many of those the model knows."""
    time: float | None = None
    """Unix seconds, from the scan."""
    device: str | None = None
    reason: str | None = None
    """Why the status is ``unknown``."""

    def at(self, time: float | None) -> "Fix":
        """The same fix with another time. This is several times as fast as ``dataclasses.replace``."""
        dated = object.__new__(type(self))
        vars(dated).update(vars(self), time=time)
        return dated

    def to_json(self) -> dict[str, Any]:
        record = dict(vars(self))
        if self.reason is None:
            del record["reason"]
        return record

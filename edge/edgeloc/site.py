"""The geometry of a surveyed site: its coordinate frame and its places."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.fix import Label


@dataclass(frozen=True)
class Frame:
    """Maps the survey's coordinates to small planar ones, which float32 graphs hold without loss."""

    origin: tuple[float, float] = (0.0, 0.0)
    degrees: bool = False
    """The survey's x and y are longitude and latitude; local coordinates are then metres."""

    @cached_property
    def scale(self) -> tuple[float, float]:
        """How many local units one unit of x, and one of y, measures.

        For degrees, these are the lengths in metres of a degree at the origin, on the WGS 84 ellipsoid.
        """
        if not self.degrees:
            return 1.0, 1.0
        latitude = math.radians(self.origin[1])
        bulge = 1 - 0.00669438 * math.sin(latitude) ** 2
        east = math.radians(6378137) / math.sqrt(bulge)
        return east * math.cos(latitude), east * (1 - 0.00669438) / bulge

    def to_local(self, positions: Floats) -> Floats:
        return (np.asarray(positions, np.float64) - self.origin) * self.scale

    def from_local(self, x: float, y: float) -> tuple[float, float]:
        return self.origin[0] + x / self.scale[0], self.origin[1] + y / self.scale[1]


@dataclass(frozen=True)
class Space:
    """One combination of building, floor and room. Model files and exports keep these under ``zones``."""

    building: Label | None = None
    floor: Label | None = None
    room: str | None = None

    def describe(self) -> str:
        return ", ".join(f"{name} {label}" for name, label in vars(self).items() if label is not None)


@dataclass(frozen=True, eq=False)
class Places:
    """The places that a model tells apart, which the literature calls reference points."""

    spaces: tuple[Space, ...]
    space: Ints
    """For each place, its index in ``spaces``."""
    position: Floats
    """For each place, local x and y; NaN where it has none."""

    def __len__(self) -> int:
        return len(self.space)


def encloses(corners: Sequence[Sequence[float]], x: Any, y: Any) -> Any:
    """x and y may be arrays. A ray from a point inside a polygon crosses an odd number of its sides."""
    inside, (x1, y1) = False, corners[-1]
    for x2, y2 in corners:
        # One point skips the sides that it is not level with. Arrays skip only those of no height.
        if (is_level := (y1 > y) != (y2 > y)) is not False and y1 != y2:
            inside ^= is_level & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
        x1, y1 = x2, y2
    return inside

"""Makes a survey up from where the radios are, and corrects it with whatever scans there are."""

from dataclasses import dataclass

import numpy as np

from edgeloc.anchors import Anchor
from edgeloc.arrays import Floats, Mask
from edgeloc.site import Space, encloses


@dataclass(frozen=True, eq=False)
class RoomOutline:
    """A drawn room."""

    space: Space
    corners: Floats

    def holds(self, points: Floats) -> Mask:
        return np.asarray(encloses(self.corners.tolist(), *points.T))


@dataclass(frozen=True, eq=False)
class AnchorList:
    """A site's anchors, sorted by their ids, which are normalised and distinct. Each has some place."""

    items: tuple[Anchor, ...]
    outlines: tuple[RoomOutline, ...] = ()
    degrees: bool = False
    """x and y are longitude and latitude."""
    notes: tuple[str, ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(anchor.id for anchor in self.items)

    @property
    def position(self) -> Floats:
        """x and y, which are NaN for an anchor that has none."""
        return np.array([anchor.point or (np.nan, np.nan) for anchor in self.items])

    @property
    def located(self) -> Mask:
        return np.array([anchor.point is not None for anchor in self.items])

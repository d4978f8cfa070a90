"""What goes into a positioning method, and what comes out before calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.site import Space

CUES = 5
"""How many cues an estimate has."""
COMPLETENESS = 2
"""Which of them is the log of the scan's completeness."""


@dataclass(slots=True, eq=False)
class Heard:
    """A scan in a model's terms. Its order is the scan's own, so no result may depend on it."""

    indices: Ints
    """int64 positions in the model's access points. A method is given at least one."""
    levels: Floats
    """float32 dBm, or plain values for CSI, one for each index."""
    strangers: list[float]
    """The levels of access points that the model does not know."""
    offline: Ints | None = None
    """int64 positions of the access points that could not have been heard, if any. They are missing data."""


def example_scan(access_points: int) -> Heard:
    """A scan to try a graph with. It hears the last access point, which too small a table would lack."""
    return Heard(np.array([access_points - 1], np.int64), np.array([-60], np.float32), [])


@dataclass(slots=True, eq=False)
class Belief:
    """The chance of each place, before calibration. Unlisted places have no chance."""

    places: Ints
    """Positions in the manifest's places. Estimates may share this array, so do not change it."""
    probabilities: Floats
    """One for each of those places. They sum to 1."""


@dataclass(slots=True, eq=False)
class Estimate:
    """A method's answer. Its scores need only rank scans well: calibration gives them their meaning."""

    space: Space
    position: tuple[float, float] | None
    """Local x and y."""
    spread: float
    """In local units, and larger where the position is less sure."""
    certainty: float
    """From 0 to 1, and larger where the space is more sure."""
    familiarity: float = 1.0
    """From 0 to 1: how much the scan looks like the survey. The locator sets it, unless the method can."""
    cues: Sequence[float] = ()
    """What the scan shows of its own quality. These logs are 0 or near it for an ordinary scan.

    They measure how many known readings it has, how badly its levels match the most similar survey scan's,
    how complete it is beside that scan, how strong its strongest reading is, and how much gain it took to
    match. Format 1 has none.
    """
    find_belief: Callable[[], Belief] | None = None
    shares: tuple[Ints, list[float]] | None = None
    """Some of the manifest's spaces, and the belief in each, where the method has already summed that."""

    @property
    def belief(self) -> Belief | None:
        """None where the method does not score places, or the scan has no known access point.

        Most callers never ask for it, so it is worked out each time that one does.
        """
        return self.find_belief() if self.find_belief else None


class Method(Protocol):
    """The edge half of a positioning method. It is built as ``Method(manifest, graphs)``.

    Building it checks its settings and declares its graphs, so that ``estimate`` can rely on both.
    """

    judges_familiarity: ClassVar[bool]
    """Its estimates hold the familiarity and the cues, so the model needs no separate graph for them."""

    def estimate(self, heard: Heard) -> Estimate: ...

    def estimate_each(self, scans: Sequence[Heard]) -> list[Estimate]:
        """The same for many scans, which a method may do faster."""
        return list(map(self.estimate, scans))

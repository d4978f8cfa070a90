"""Where on its floor a device is: an interacting multiple model filter, with a random walk for each mode.

A point is a complex number. Every length is a multiple of the scale, which is the mean radius of the fixes.
"""

import math
from typing import NamedTuple


class _Mode(NamedTuple):
    pace: float
    """The standard deviation of a step, in scales a second."""
    longest_step: float
    """In seconds."""
    prior: float


_MODE_SECONDS = 14.0
"""After a gap this long the mode is an open question. Between quick scans it seldom changes.
No step counts as longer, or after a long gap every short move would pass for rest."""
_MODES = (
    _Mode(0.072, 2.0, 0.907),  # at rest, a device goes no further however long the wait
    _Mode(0.14, _MODE_SECONDS, 0.09),  # walking
    _Mode(2.0, _MODE_SECONDS, 0.003),  # faster than scans can follow
)
_NOISE = 0.2
"""The error of a fix that is new with each scan, in scales. The rest persists, so no mean removes it."""
_FREEDOM = 3.0
"""A miss follows Student's t with these degrees of freedom, since one wild fix proves no change of mode."""
_MEAN_GAIN = 0.1
"""Of the running means of the scale and the jitter."""
_LEAST_NARROWING = 0.8
_FRESH_WINDOW = 2.0
"""Seconds. A longer window tells where a tag was, so a moving tag's radius must allow for the lag."""
_LAG_A_SECOND, _MOST_LAG = 0.75, 2.25
"""As multiples of how far the track has drifted within a window."""


class PositionFilter:
    def __init__(self, point: complex, radius: float) -> None:
        self.point, self.radius = point, radius
        self._states = [(mode.prior, point, (_NOISE * radius) ** 2) for mode in _MODES]
        """Each mode's chance, point and variance."""
        self._scale = self._latest_radius = radius
        self._jitter = 0.0
        """The mean square of the distance from a fix to the track, in radii."""
        self._trail = point
        """Where the track was about a window ago."""

    @property
    def resting(self) -> float:
        """The chance that the device is at rest."""
        return self._states[0][0]

    def update(self, point: complex, radius: float, seconds: float) -> None:
        self._scale += _MEAN_GAIN * (radius - self._scale)
        noise, states = (_NOISE * self._scale) ** 2, []
        for mode, (chance, start, variance) in zip(_MODES, self._mix(seconds), strict=True):
            variance += (mode.pace * self._scale * min(seconds, mode.longest_step)) ** 2
            total, miss = variance + noise, point - start
            likelihood = (1 + abs(miss) ** 2 / (_FREEDOM * total)) ** (-1 - _FREEDOM / 2) / total
            states.append((chance * likelihood, start + variance / total * miss, variance * noise / total))
        evidence = sum([chance for chance, _, _ in states])
        self._states = [(chance / evidence, at, variance) for chance, at, variance in states]
        self.point = sum([chance * at for chance, at, _ in self._states])
        self._update_radius(radius, abs(point - self.point))

    def allow_for_lag(self, window: float, seconds: float) -> None:
        """Call it after ``update``, for a scan that spans ``window`` seconds."""
        self._trail += (self.point - self._trail) * seconds / max(window, seconds)
        lag = min(_LAG_A_SECOND * max(window - _FRESH_WINDOW, 0.0), _MOST_LAG)
        self.radius = math.hypot(self.radius, lag * abs(self.point - self._trail))

    def _mix(self, seconds: float) -> list[tuple[float, complex, float]]:
        """The states, given that the device may just have changed its mode."""
        overall = sum([chance * (var + abs(at - self.point) ** 2 / 2) for chance, at, var in self._states])
        change, mixed = -math.expm1(-((seconds / _MODE_SECONDS) ** 2)), []
        for mode, (chance, at, variance) in zip(_MODES, self._states, strict=True):
            chance += change * (mode.prior - chance)
            changed, gap = change * mode.prior / chance, self.point - at
            variance += changed * (overall - variance + (1 - changed) * abs(gap) ** 2 / 2)
            mixed.append((chance, at + changed * gap, variance))
        return mixed

    def _update_radius(self, radius: float, distance: float) -> None:
        """The latest scans' radius, less the jitter that averaging removed. It always holds the last fix."""
        self._latest_radius += (1 - self.resting / 2) * (radius - self._latest_radius)
        self._jitter += _MEAN_GAIN * (min(distance / self._latest_radius, 0.5) ** 2 - self._jitter)
        narrowing = max(math.sqrt(1 - 2 * self._jitter), _LEAST_NARROWING)
        self.radius = max(self._latest_radius * narrowing, distance)

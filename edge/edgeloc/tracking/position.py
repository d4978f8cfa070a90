"""Where on its floor a device is: an interacting multiple model filter, with a random walk for each pace.

A point is a complex number. Every length is a multiple of the radius, which is the site's own scale.
"""

import math

_PACES = (0.02, 0.14, 2.0)
"""Radii a second: at rest, strolling, and faster than scans can follow."""
_PACE_SECONDS = 20.0
"""How long a device keeps to one pace."""
_NOISE = 0.19
"""The error of a fix that is new with each scan, in radii. The rest persists, so no mean removes it."""
_FREEDOM = 2.0
"""A miss follows Student's t with these degrees of freedom, since one wild fix proves no change of pace."""
_RADIUS_GAIN, _JITTER_GAIN = 0.5, 0.1
_LEAST_RADIUS = 0.8
"""Averaging never narrows the radius to less than this share."""


class PositionFilter:
    def __init__(self, point: complex, radius: float) -> None:
        self.point, self.radius = point, radius
        self._points = [point] * len(_PACES)
        self._variances = [(_NOISE * radius) ** 2] * len(_PACES)
        self._chances = [1 / len(_PACES)] * len(_PACES)
        self._scale = radius
        self._jitter = 0.0
        """The mean square of the distance from a fix to the track, in radii."""

    @property
    def resting(self) -> float:
        """The chance that the device is at rest."""
        return self._chances[0]

    def update(self, point: complex, radius: float, seconds: float) -> None:
        self._scale += _RADIUS_GAIN * (radius - self._scale)
        noise = (_NOISE * radius) ** 2
        for mode, (chance, start, variance) in enumerate(self._mix(seconds)):
            variance += (_PACES[mode] * self._scale * seconds) ** 2
            total, miss = variance + noise, point - start
            self._points[mode] = start + variance / total * miss
            self._variances[mode] = variance * noise / total
            misfit = 1 + abs(miss) ** 2 / (_FREEDOM * total)
            self._chances[mode] = chance / total * misfit ** (-1 - _FREEDOM / 2)
        total = sum(self._chances)
        self._chances = [chance / total for chance in self._chances]
        self.point = sum(chance * at for chance, at in zip(self._chances, self._points, strict=True))
        self._narrow_radius(abs(point - self.point))

    def _mix(self, seconds: float) -> list[tuple[float, complex, float]]:
        """Each pace's chance, point and variance, given that the device may just have changed to it."""
        modes = list(zip(self._chances, self._points, self._variances, strict=True))
        overall = sum(chance * (variance + abs(at - self.point) ** 2 / 2) for chance, at, variance in modes)
        change = -math.expm1(-seconds / _PACE_SECONDS)
        mixed = []
        for chance, at, variance in modes:
            prior = (1 - change) * chance + change / len(_PACES)
            changed, gap = change / len(_PACES) / prior, self.point - at
            variance += changed * (overall - variance + (1 - changed) * abs(gap) ** 2 / 2)
            mixed.append((prior, at + changed * gap, variance))
        return mixed

    def _narrow_radius(self, distance: float) -> None:
        """The scans' radius, less the jitter that averaging removed. It always holds the latest fix."""
        self._jitter += _JITTER_GAIN * (min(distance / self._scale, 0.5) ** 2 - self._jitter)
        narrowing = math.sqrt(max(1 - 2 * self._jitter, _LEAST_RADIUS**2))
        self.radius = max(self._scale * narrowing, distance)

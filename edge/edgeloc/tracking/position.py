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


_MODE_SECONDS = 12.0
"""After a gap this long the mode is an open question. Between quick scans it seldom changes.
No step counts as longer, or after a long gap every short move would pass for rest."""
_MODES = (
    _Mode(0.087, 2.0, 0.836),  # at rest, a device goes no further however long the wait
    _Mode(0.12, _MODE_SECONDS, 0.16),  # walking
    _Mode(0.4, _MODE_SECONDS, 0.004),  # faster than scans can follow
)
_NOISE = 0.275
"""The error of a fix that is new with each scan, in its radii. The rest persists, so no mean removes it."""
_FIRST_DOUBT = 0.06
"""The same of a track's first point. With more, a still device's first fixes jump about."""
_FREEDOM = 9.0
"""A miss follows Student's t with these degrees of freedom, since one wild fix proves no change of mode."""
_TAIL = -1 - _FREEDOM / 2
_SCALE_SCANS, _JITTER_GAIN = 50, 0.2
"""The scale is a mean over at most so many scans, and the jitter a running mean with this gain."""
_HEADING_SECONDS = 20.0
"""The heading is the mean direction of the steps of this long."""
_CREEP, _JUMP = 0.035, 0.17
"""In scales a second. A slower or a faster step counts for less, being jitter or the end of an error."""
_LEAD = 0.21
"""In scales: how far a device on a heading of length 1 is ahead of the modes' mean."""
_SURE_WALK = 0.1
"""Where the mean chance of moving falls under this, the heading is only jitter, and the lead fades."""
_LEAST_NARROWING = 0.8
_FRESH_WINDOW = 2.0
"""Seconds. A longer window tells where a tag was, so a moving tag's radius must allow for the lag."""
_LAG_A_SECOND, _MOST_LAG = 0.75, 2.25
"""As multiples of how far the track has drifted within a window."""


class PositionFilter:
    def __init__(self, point: complex, radius: float, corners: tuple[complex, complex]) -> None:
        """The point stays between the lower and the upper of the ``corners``."""
        self.point, self.radius, self._corners = point, radius, corners
        self.resting = _MODES[0].prior
        """The chance that the device is at rest."""
        self._variance = (_FIRST_DOUBT * radius) ** 2
        self._states = [(mode.prior, 0.0, 0.0, self._variance) for mode in _MODES]
        """Each mode's chance times ``_evidence``, its x and y from the modes' mean, and its variance."""
        self._evidence, self._mean = 1.0, point
        self._scale = self._latest_radius = radius
        self._scans = 1
        self._jitter = 0.0
        """The mean square of the distance from a fix to the track, in radii."""
        self._heading, self._moving = 0j, 1.0
        self._trail = point
        """Where the track was about a window ago."""

    def update(self, point: complex, radius: float, seconds: float) -> None:
        """Every scan pays for this, so it uses sums and products of floats, which Python does fastest."""
        self._scans = min(self._scans + 1, _SCALE_SCANS)
        self._scale = scale = self._scale + (radius - self._scale) / self._scans
        noise, span = (_NOISE * radius) ** 2, seconds / _MODE_SECONDS
        change = -math.expm1(-span * span)
        kept, overall = (1.0 - change) / self._evidence, self._variance
        # The modes start from the last answer. All is relative to it, so that squares lose no precision.
        fix_x, fix_y = point.real - self.point.real, point.imag - self.point.imag
        states, evidence, sum_x, sum_y, sum_squares = [], 0.0, 0.0, 0.0, 0.0
        for index, (chance, x, y, variance) in enumerate(self._states):
            pace, longest_step, prior = _MODES[index]
            # The device may just have changed to this mode, and then starts from the mean of all.
            chance = kept * chance + change * prior
            changed = change * prior / chance
            same = 1.0 - changed
            variance += changed * (overall - variance + 0.5 * same * (x * x + y * y))
            # This is the mode's Kalman filter.
            step = pace * scale * (seconds if seconds < longest_step else longest_step)
            total = variance + step * step + noise
            miss_x, miss_y, left = fix_x - same * x, fix_y - same * y, noise / total
            chance *= (1.0 + (miss_x * miss_x + miss_y * miss_y) / (_FREEDOM * total)) ** _TAIL / total
            x, y, variance = fix_x - left * miss_x, fix_y - left * miss_y, noise - left * noise
            states.append((chance, x, y, variance))
            evidence += chance
            sum_x += chance * x
            sum_y += chance * y
            sum_squares += chance * (variance + 0.5 * (x * x + y * y))
        x, y = sum_x / evidence, sum_y / evidence
        self._states = [(chance, own_x - x, own_y - y, variance) for chance, own_x, own_y, variance in states]
        self._evidence, self.resting = evidence, states[0][0] / evidence
        self._variance = sum_squares / evidence - 0.5 * (x * x + y * y)
        self._move(self.point + complex(x, y), seconds)
        self._update_radius(radius, abs(point - self.point))

    def allow_for_lag(self, window: float, seconds: float) -> None:
        """Call it after ``update``, for a scan that spans ``window`` seconds."""
        self._trail += (self.point - self._trail) * seconds / max(window, seconds)
        lag = min(_LAG_A_SECOND * max(window - _FRESH_WINDOW, 0.0), _MOST_LAG)
        self.radius = math.hypot(self.radius, lag * abs(self.point - self._trail))

    def _move(self, mean: complex, seconds: float) -> None:
        """Fixes stick and then jump while a walker keeps pace, so a step counts by its direction."""
        velocity, moving = (mean - self._mean) / (self._scale * seconds), 1.0 - self.resting
        speed, fading = abs(velocity), math.exp(-seconds / _HEADING_SECONDS)
        direction = velocity / (max(speed, _CREEP) * (1.0 + (speed / _JUMP) ** 2))
        # A step over a long wait says little of the heading now, so it fades too.
        self._heading = fading * (self._heading + (1.0 - fading) * direction)
        self._moving = moving + fading * (self._moving - moving)
        self._mean = mean
        point = mean + self._heading * (_LEAD * self._scale * min(self._moving / _SURE_WALK, 1.0))
        low, high = self._corners
        if not (low.real <= point.real <= high.real and low.imag <= point.imag <= high.imag):
            x, y = min(max(point.real, low.real), high.real), min(max(point.imag, low.imag), high.imag)
            point = complex(x, y)
        self.point = point

    def _update_radius(self, radius: float, distance: float) -> None:
        """The latest scans' radius, less the jitter that averaging removed. It always holds the last fix."""
        latest = self._latest_radius = radius + 0.5 * self.resting * (self._latest_radius - radius)
        jitter = distance / latest if distance < 0.5 * latest else 0.5
        self._jitter += _JITTER_GAIN * (jitter * jitter - self._jitter)
        narrowing = math.sqrt(1.0 - 2.0 * self._jitter)
        latest *= narrowing if narrowing > _LEAST_NARROWING else _LEAST_NARROWING
        self.radius = latest if latest > distance else distance

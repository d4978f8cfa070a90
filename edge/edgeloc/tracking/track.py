"""One device's zone and position."""

from dataclasses import replace

from edgeloc.fix import Fix
from edgeloc.locator import Analysis
from edgeloc.model.manifest import Manifest
from edgeloc.tracking.places import Layout, certainty_of
from edgeloc.tracking.position import PositionFilter
from edgeloc.tracking.zones import ZoneFilter

_SHORTEST_STEP = 1.0
"""No radio scans faster, so closer times only show that scans were delivered together."""
_LONGEST_STAY = 30
"""The confidence is a mean over at most this many scans."""
_ALARMING_FALL = 0.6
"""A scan whose confidence is this far under that mean is not averaged away."""


class Track:
    def __init__(self, analysis: Analysis, manifest: Manifest, layout: Layout) -> None:
        self._manifest, self._layout = manifest, layout
        self._zone = analysis.estimate.zone
        self._position = self._start_position(analysis)
        self._zones = None
        if len(layout.zones) > 1:
            self._zones = ZoneFilter(self._named_zone(analysis), certainty_of(analysis.estimate))
        self._last, self._confidence = analysis.fix, analysis.fix.confidence
        self._mean_confidence, self._stay = self._confidence or 0.0, 1
        self._last_was_unknown = False

    def update(self, analysis: Analysis, seconds: float) -> Fix:
        """Take in a scan that looks like the site, ``seconds`` after the last one that did."""
        seen, point, before = analysis.estimate.zone, _point(analysis), self._zone
        seconds = max(seconds, _SHORTEST_STEP)
        # Each building may have coordinates of its own, and a zone may have none.
        position = self._position if point is not None and seen.building == before.building else None
        if position and point is not None:
            position.update(point, self._radius(analysis), seconds)
            if analysis.scan.window:
                position.allow_for_lag(analysis.scan.window, seconds)
        self._confidence = analysis.fix.confidence
        has_moved = self._zones is not None and self._update_zone(self._zones, analysis, position, seconds)
        if position is None and self._zone == seen:
            self._position = self._start_position(analysis)
        elif has_moved and (position is None or self._zone in self._layout.unlocated):
            self._position = None
        is_staying = not has_moved and (position is None or position.resting > 0.5)
        self._steady_confidence(is_staying, is_contested=seen != self._zone)
        self._last, self._last_was_unknown = analysis.fix, False
        return self._fix(analysis.fix)

    def answer_unknown(self, analysis: Analysis) -> Fix:
        """Answer an unknown scan. One that agrees with the track is passed over, but never two running.

        Up to one scan in a hundred is unknown on the site itself, and a device must not blink that often.
        """
        position, point = self._position, _point(analysis)
        agrees = (
            not self._last_was_unknown
            and 2 * analysis.fix.known >= self._last.known
            and analysis.estimate.zone == self._zone
            and (position is None or point is None or abs(point - position.point) <= position.radius)
        )
        self._last_was_unknown = True
        return self._fix(analysis.fix) if agrees else analysis.fix

    def _update_zone(
        self, zones: ZoneFilter, analysis: Analysis, position: PositionFilter | None, seconds: float
    ) -> bool:
        """Whether the zone has changed."""
        estimate, before = analysis.estimate, zones.zone
        named = before if estimate.zone is self._zone else self._named_zone(analysis)
        point, resting = (position.point, position.resting) if position else (None, None)
        zones.update(
            named,
            certainty_of(estimate),
            lambda: self._layout.zone_chances(estimate, point, self._radius(analysis)),
            resting,
            seconds,
        )
        if zones.zone != named:
            self._confidence = self._manifest.calibration.confidence(
                replace(estimate, certainty=zones.chance)
            )
        self._zone = self._layout.zones[zones.zone]
        return zones.zone != before

    def _named_zone(self, analysis: Analysis) -> int:
        named = self._layout.index_of.get(analysis.estimate.zone)
        if named is None:
            # A method that chooses each label by itself may put together a zone that the site lacks.
            return int(self._layout.zone_chances(analysis.estimate, None, self._radius(analysis)).argmax())
        return named

    def _steady_confidence(self, is_staying: bool, is_contested: bool) -> None:
        """A still device's confidence is the mean over its stay, since that of single scans wavers.

        A scan that names another zone may be the first of a move, so its doubt is not averaged away.
        """
        if self._confidence is None:
            return
        self._stay = min(self._stay + 1, _LONGEST_STAY) if is_staying else 1
        self._mean_confidence += (self._confidence - self._mean_confidence) / self._stay
        if not is_contested and self._confidence > self._mean_confidence - _ALARMING_FALL:
            self._confidence = self._mean_confidence

    def _radius(self, analysis: Analysis) -> float:
        return analysis.fix.radius or self._layout.spacing

    def _start_position(self, analysis: Analysis) -> PositionFilter | None:
        point = _point(analysis)
        return None if point is None else PositionFilter(point, self._radius(analysis), self._layout.corners)

    def _fix(self, latest: Fix) -> Fix:
        zone, position, frame = self._zone, self._position, self._manifest.frame
        x, y = frame.from_local(position.point.real, position.point.imag) if position else (None, None)
        return Fix(
            "ok",
            zone.building,
            zone.floor,
            zone.room,
            x,
            y,
            position.radius if position and self._manifest.calibration.radius_line else None,
            self._confidence,
            latest.heard,
            latest.known,
            latest.time,
            latest.device,
        )


def _point(analysis: Analysis) -> complex | None:
    return None if analysis.estimate.position is None else complex(*analysis.estimate.position)

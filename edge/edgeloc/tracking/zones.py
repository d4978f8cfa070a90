"""When the answered zone changes: a CUSUM test on the log-odds of the likeliest zone against it."""

import math

from edgeloc.arrays import Floats

_THRESHOLD = 0.75
"""The log-odds that any rival must gather."""
_THRESHOLD_AT_REST, _THRESHOLD_IN_DOUBT = 6.0, 9.5
"""What is added to them where the device seems at rest, and for a rival in doubt."""
_SLACK = 1.9
"""What a rival in doubt forfeits at each single scan. A window of packets is a mean, and wavers less."""
_MOST_A_SCAN = 4.0
_BRIEF_LEAD = 6.0
"""A zone that loses the lead within about this many scans falls into doubt."""
_DOUBT_KEPT = 0.98
"""The share of a doubt that is left after each scan."""
_REMEMBERED = 2
"""How many former leaders are doubted. A device that has passed more zones than that is on a round."""
_OUTWEIGHED = 1e5
"""If two zones are this much likelier than the one in use, any doubt is only between those two."""


class ZoneChoice:
    """A walker's new zone is taken at once. One that keeps winning and losing the lead must prove itself."""

    def __init__(self, zone: int) -> None:
        self.zone = self._leader = zone
        self._lead_scans = 1
        self._doubts = {zone: 0.0}
        """By zone. The latest leader comes last."""
        self._evidence = 0.0

    def update(self, chances: Floats, resting: float, is_mean: bool) -> None:
        self._follow_lead(int(chances.argmax()))
        if self._leader == self.zone:
            return
        has_left = (chances > _OUTWEIGHED * chances[self.zone]).sum() > 1
        doubt = 0.0 if has_left else min(self._doubts[self._leader], 1.0)
        odds = chances.item(self._leader) / max(chances.item(self.zone), math.exp(-2 * _MOST_A_SCAN))
        slack = 0.0 if is_mean else _SLACK * doubt
        self._evidence = max(self._evidence + min(math.log(odds), _MOST_A_SCAN) - slack, 0.0)
        if self._evidence > _THRESHOLD + _THRESHOLD_AT_REST * resting + _THRESHOLD_IN_DOUBT * doubt:
            self.zone = self._leader

    def confirm(self) -> None:
        """Count a scan that leaves no question about the zone in use."""
        self._follow_lead(self.zone)

    def _follow_lead(self, leader: int) -> None:
        doubts = {zone: doubt * _DOUBT_KEPT for zone, doubt in self._doubts.items()}
        if leader != self._leader:
            doubts[self._leader] += math.exp(-self._lead_scans / _BRIEF_LEAD)
            doubts[leader] = doubts.pop(leader, 0.0)
            doubts = dict(list(doubts.items())[-1 - _REMEMBERED :])
            self._leader, self._lead_scans, self._evidence = leader, 0, 0.0
        self._doubts = doubts
        self._lead_scans += 1

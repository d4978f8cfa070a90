"""The rule for time: only the steady clock is trusted, and it measures every duration.

A *moment* is a time on the steady clock. A *date* is Unix seconds by this machine's wall clock as it now
stands. When that clock is set, the dates of the whole run move with it. A tag's own time only tells how long
a scan has waited in the tag.
"""

import sys
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from edgeloc.tracking import MAX_DEVICES

EARLIEST_DATE = 1e9
"""A clock that shows less, which is before 2001, has never been set."""
AGREEMENT_SECONDS = 10.0
"""Clocks that differ by less agree. A smaller step of the wall clock only corrects its drift."""

_DRIFT = 1e-3
"""The most seconds that a tag's clock loses in a second."""
_JITTER_SECONDS = 1.0
"""By how much the delivery of live scans varies."""


class Now(NamedTuple):
    moment: float
    date: float
    jumped: float = 0.0
    """The seconds by which the wall clock has been set forward in this run, in all."""


class Clock:
    """Reads this machine's clocks, and notices when the wall clock is set. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._offset: float | None = None
        self._jumped = 0.0

    def now(self) -> Now:
        with self._lock:
            moment, date = time.monotonic() + _seconds_asleep(), time.time()
            if self._offset is not None and abs(step := date - moment - self._offset) > AGREEMENT_SECONDS:
                self._jumped += step
            self._offset = date - moment
            return Now(moment, date, self._jumped)


def _seconds_asleep() -> int:
    """The monotonic clock stops while a laptop sleeps, so waking would pass for a setting of the clock."""
    if sys.platform == "linux":
        return round(time.clock_gettime(time.CLOCK_BOOTTIME) - time.clock_gettime(time.CLOCK_MONOTONIC))
    if sys.platform == "darwin":
        return round(time.clock_gettime(time.CLOCK_MONOTONIC) - time.clock_gettime(time.CLOCK_UPTIME_RAW))
    return 0


class Correction(NamedTuple):
    """The date of each doubtful scan from the moment ``since`` on is its own time plus ``error``."""

    since: float
    error: float


class Taken(NamedTuple):
    """When a live scan was really taken."""

    arrived: Now
    moment: float
    date: float
    doubtful_time: float | None = None
    """The scan's own time, if it may be either from a backlog or from a wrong clock. Later scans tell."""
    correction: Correction | None = None


@dataclass(slots=True)
class _TagClock:
    own_time: float
    last: Taken | None = None
    offset: float | None = None
    """The least that the tag's scans have lagged, which turns its time into a moment. None until known."""
    was_in_step: bool = True
    """The last two scans arrived as far apart as they were taken."""
    doubted_since: float | None = None


class TagClocks:
    """Learns how wrong each tag's clock is. One thread at a time may use it.

    Live scans arrive as far apart as they were taken, and a backlog arrives in a rush. Until that shows, a
    tag's time is believed, unless it is in the future or was never set.
    """

    def __init__(self) -> None:
        self._tags: OrderedDict[str | None, _TagClock] = OrderedDict()

    def date(
        self,
        device: str | None,
        own_time: float | None,
        now: Now,
        is_repeat: bool = False,
        presume_live: bool = False,
    ) -> Taken:
        """With ``presume_live``, a clock that is not yet known is learnt from this scan alone."""
        if own_time is None:
            return Taken(now, now.moment, now.date)
        tag = self._tags.pop(device, None)
        if tag is None or _has_started_anew(tag.own_time, own_time, now.date):
            tag = _TagClock(own_time)
        self._tags[device] = tag
        if len(self._tags) > MAX_DEVICES:
            self._tags.popitem(last=False)
        if tag.last is None or own_time != tag.own_time:
            taken = _by_running_clock(tag, own_time, now, presume_live)
        elif is_repeat:  # The tag has sent its last scan again.
            date = tag.last.date + now.jumped - tag.last.arrived.jumped
            return tag.last._replace(arrived=now, date=date, correction=None)
        else:
            taken = _by_stuck_clock(tag, tag.last.arrived.moment, now)
        tag.own_time, tag.last = own_time, taken
        return taken

    def forget(self, device: str) -> None:
        self._tags.pop(device, None)


def _has_started_anew(before: float, own_time: float, date: float) -> bool:
    """Whether a clock has been set for the first time, or back to the right time, or counts from a boot."""
    if own_time < before:
        return own_time < EARLIEST_DATE or abs(own_time - date) <= AGREEMENT_SECONDS
    return before < EARLIEST_DATE <= own_time


def _by_stuck_clock(tag: _TagClock, last_arrival: float, now: Now) -> Taken:
    """Scans are dated on arrival, and so is the one before, at which the clock did not yet seem stuck."""
    error = now.date - (now.moment - last_arrival) - tag.own_time
    correction = Correction(last_arrival, error) if tag.doubted_since == last_arrival else None
    tag.doubted_since = None
    return Taken(now, now.moment, now.date, correction=correction)


def _by_running_clock(tag: _TagClock, own_time: float, now: Now, presume_live: bool) -> Taken:
    lag, right_offset = now.moment - own_time, now.moment - now.date
    is_new = _learn_offset(tag, own_time, now.moment, presume_live)
    offset = tag.offset
    if offset is None:
        offset = min(right_offset, lag) if own_time >= EARLIEST_DATE else lag
        is_live = is_new = abs(lag - right_offset) <= AGREEMENT_SECONDS
    else:
        is_live = lag - offset <= AGREEMENT_SECONDS
    # A right clock's times are kept to the last digit.
    error = 0.0 if abs(offset - right_offset) <= AGREEMENT_SECONDS else offset - right_offset
    moment, date = min(own_time + offset, now.moment), min(own_time + error, now.date)
    since = tag.doubted_since
    if is_live:
        tag.doubted_since = None
        return Taken(
            now, moment, date, None, Correction(since, error) if is_new and since is not None else None
        )
    tag.doubted_since = now.moment if since is None else since
    return Taken(now, moment, date, own_time)


def _learn_offset(tag: _TagClock, own_time: float, arrival: float, presume_live: bool) -> bool:
    """Whether the offset was learnt anew, and not just refined."""
    lag, is_live = arrival - own_time, False
    if tag.last:
        step, wait = own_time - tag.own_time, arrival - tag.last.arrived.moment
        is_in_step = abs(wait - step) < step / 4
        # One pause in a backlog can be as long as a step by chance, so it takes two in a row.
        is_live, tag.was_in_step = is_in_step and tag.was_in_step, is_in_step
        if tag.offset is not None:
            most = tag.offset + _DRIFT * max(wait, 0)
            if lag < tag.offset - AGREEMENT_SECONDS:  # The clock has been set forward.
                tag.offset = None
            elif lag <= most + AGREEMENT_SECONDS:
                tag.offset = min(lag, most)
    is_new = is_live or presume_live if tag.offset is None else is_live and lag > tag.offset + _JITTER_SECONDS
    if is_new:
        tag.offset = lag
    return is_new

"""The tracks of many devices, and what counts as evidence for one."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from edgeloc.fix import Fix
from edgeloc.locator import Analysis, Locator
from edgeloc.packets.links import WINDOW_SECONDS
from edgeloc.scan import Scan
from edgeloc.tracking.places import Layout
from edgeloc.tracking.power import CoarseMap, Gain, Power
from edgeloc.tracking.track import Track

MAX_DEVICES = 10_000

USUAL_STEP = 3.0
"""Seconds that a Wi-Fi scan takes. It is the step between two scans whose times do not tell."""
MEMORY_SECONDS = 600.0
"""After a longer gap a track starts afresh."""
_LONGEST_KEY = 64
_SCANS_AHEAD = 8
"""A batch holds at most this many scans of one device, since a change of its power outdates the rest."""


@dataclass(slots=True)
class Located:
    """A scan that has been located, and not yet tracked."""

    scan: Scan
    """As it was heard, and checked."""
    analysis: Analysis
    gain: Gain | None = None
    """What the scan was corrected for before its analysis."""


@dataclass(slots=True)
class Tracked:
    fix: Fix
    analysis: Analysis
    """Of the scan alone, corrected for its tag's power."""


@dataclass(slots=True)
class _Device:
    power: Power = field(default_factory=Power)
    track: Track | None = None
    time: float | None = None
    """Of the latest scan."""
    idle: float = 0.0
    """Seconds from the last evidence to the latest scan."""
    readings: int | None = None
    """The ``repeat_key`` of the last scan whose caller did not judge repeats."""
    fix: Fix | None = None
    """Of the last evidence, unless an unknown scan has come since."""
    late: "_Device | None" = None
    """Begun by the last scan, if that was older than the one before."""
    held: Analysis | None = None
    """Of the last scan, if the next may only hold its levels."""


class Tracker:
    """Gives a smoothed fix for each scan, with a separate track for each ``device``. Threads may share it.

    Past ``max_devices``, the device that has gone longest without a scan is forgotten.
    """

    def __init__(self, locator: Locator, *, max_devices: int = MAX_DEVICES) -> None:
        if max_devices < 1:
            raise ValueError("max_devices must be at least 1")
        self.locator, self._max_devices = locator, max_devices
        self._layout = Layout(locator.manifest.places)
        self._coarse_map = CoarseMap(locator.manifest)
        self._devices: OrderedDict[Hashable, _Device] = OrderedDict()
        self._lock = threading.Lock()

    def update(self, scan: Scan | Mapping[str, Any]) -> Fix:
        """Take what ``Locator.locate`` takes. A malformed scan raises ScanError and changes nothing."""
        return self.follow(self._prepare_one(self.locator.check(scan))).fix

    def add(self, analysis: Analysis) -> Fix:
        """``update``, for a scan that this tracker's locator has already analysed."""
        return self.follow(Located(analysis.scan, analysis)).fix

    def analyse_ahead(self, scans: Sequence[Scan]) -> list[Analysis | None]:
        """Analyses the scans from which no power is learned. It reads no track, so it may run ahead."""
        is_final = [not self._coarse_map.can_judge(scan) for scan in scans]
        analyses = iter(self.locator.analyse_each(list(compress(scans, is_final))))
        return [next(analyses) if each else None for each in is_final]

    def prepare_each(self, scans: Iterable[Scan]) -> Iterator[Located]:
        """Locates the scans in batches, which is faster. Pass each to ``follow`` before taking the next."""
        batch: list[Scan] = []
        counts: dict[str | None, int] = {}
        for scan in scans:
            if counts.get(scan.device) == _SCANS_AHEAD:
                yield from self._prepare(batch)
                batch, counts = [], {}
            batch.append(self.locator.check(scan))
            counts[scan.device] = counts.get(scan.device, 0) + 1
        yield from self._prepare(batch)

    def follow(self, scan: Scan | Located, is_repeat: bool | None = None) -> Tracked:
        """``update``, with the analysis. The caller may have judged whether the scan is a repeat."""
        if isinstance(scan, Scan):
            scan = self._prepare_one(self.locator.check(scan))
        elif scan.gain != self._gain_of(scan.scan):
            scan = self._prepare_one(scan.scan)
        heard, analysis = scan.scan, scan.analysis
        with self._lock:
            device = self._device_for(heard)
            if is_repeat is None:
                key = repeat_key(heard)
                is_repeat, device.readings = key is not None and key == device.readings, key
            device.held = analysis if (heard.window or 0.0) > WINDOW_SECONDS else None
            return Tracked(self._advance(device, heard, analysis, is_repeat), analysis)

    def forget(self, device: str | None) -> None:
        """The device's next scan starts a new track. Its power is kept, since a tag that left comes back."""
        with self._lock:
            if known := self._devices.get(key := _key(device)):
                self._devices[key] = _Device(known.power)
                self._devices.move_to_end(key, last=False)

    def corrected(self, scan: Scan) -> Scan:
        """The scan as the surveyor's tag would have given it, by what is known of its device's power."""
        gain = self._gain_of(scan)
        return gain.corrected(scan) if gain else scan

    def _gain_of(self, scan: Scan) -> Gain | None:
        device = self._devices.get(_key(scan.device))
        return device.power.gain if device else None

    def _prepare_one(self, scan: Scan) -> Located:
        corrected = gain.corrected(scan) if (gain := self._gain_of(scan)) else scan
        return Located(scan, self._known_analysis(corrected) or self.locator.analyse(corrected), gain)

    def _prepare(self, scans: list[Scan]) -> list[Located]:
        gains = list(map(self._gain_of, scans))
        corrected = [gain.corrected(scan) if gain else scan for scan, gain in zip(scans, gains, strict=True)]
        known = list(map(self._known_analysis, corrected))
        fresh = iter(
            self.locator.analyse_each([one for one, was in zip(corrected, known, strict=True) if not was])
        )
        return list(map(Located, scans, [analysis or next(fresh) for analysis in known], gains))

    def _known_analysis(self, scan: Scan) -> Analysis | None:
        """Between a slow tag's adverts its levels stay, and are not matched again."""
        device = self._devices.get(_key(scan.device))
        held = device and device.held
        if not held or held.scan.readings != scan.readings or held.scan.at(scan.time) != scan:
            return None
        return Analysis(scan, held.heard, held.estimate, held.fix.at(scan.time))

    def _device_for(self, scan: Scan) -> _Device:
        """A scan from the past goes to a side track. If the next one follows it, the clock was set back."""
        key = _key(scan.device)
        device = self._devices.get(key) or _Device()
        late, device.late = device.late, None
        if late and _is_before(scan, device) and not _is_before(scan, late):
            device = late
        self._devices[key] = device
        self._devices.move_to_end(key)
        if len(self._devices) > self._max_devices:
            self._devices.popitem(last=False)
        if _is_before(scan, device):
            device.late = _Device(device.power)
        return device.late or device

    def _advance(self, device: _Device, scan: Scan, analysis: Analysis, is_repeat: bool) -> Fix:
        """``scan`` is as it was heard, and ``analysis`` is of the corrected one."""
        step = USUAL_STEP
        if scan.time is not None and device.time is not None and scan.time > device.time:
            step = scan.time - device.time
        device.time = device.time if scan.time is None else scan.time
        device.idle += step

        if device.idle > MEMORY_SECONDS:
            device.track = device.fix = None

        if is_repeat and device.fix:
            return device.fix.at(scan.time)
        device.power.learn(scan, analysis.fix.status == "ok", step, self._coarse_map)
        if analysis.fix.status == "unknown":
            device.fix = None
            return device.track.answer_unknown(analysis) if device.track else analysis.fix

        if device.track:
            fix = device.track.update(analysis, device.idle)
        else:
            device.track, fix = Track(analysis, self.locator.manifest, self._layout), analysis.fix
        device.idle, device.fix = 0.0, fix
        return fix


def repeat_key(scan: Scan) -> int | None:
    """A scan with the key of the one before came from a cache, and says nothing new.

    None for a scan that is always fresh: one of packets, or of nothing.
    """
    return scan.readings_hash() if scan.readings and scan.window is None else None


def _is_before(scan: Scan, device: _Device) -> bool:
    return scan.time is not None and device.time is not None and scan.time < device.time


def _key(device: str | None) -> Hashable:
    """Of a bounded size, however long the name."""
    if not isinstance(device, str) or len(device) <= _LONGEST_KEY:
        return device
    return hashlib.blake2b(ascii(device).encode(), digest_size=16).digest()

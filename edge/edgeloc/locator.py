"""From a scan to a fix."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeloc.errors import ModelError
from edgeloc.fix import Fix
from edgeloc.methods import load_method
from edgeloc.model import missing
from edgeloc.model.estimate import Estimate, Heard
from edgeloc.model.familiarity import Familiarity, Format1Familiarity
from edgeloc.model.file import Model, find_model, read_model
from edgeloc.model.runtime import Graphs
from edgeloc.model.validation import refusing_damage
from edgeloc.scan import KnownIds, Scan, clean_readings
from edgeloc.site import Places


@dataclass(slots=True, eq=False)
class Analysis:
    """All that a locator makes of one scan."""

    scan: Scan
    """The scan after checking, with valid levels and normalised ids."""
    heard: Heard
    estimate: Estimate
    """The method's best guess before calibration, even where the fix is ``unknown``. It holds the belief."""
    fix: Fix


class Locator:
    """Answers scans from one model. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.manifest = model.manifest
        self.graphs = graphs = Graphs(model.graphs)
        self._index = {name: index for index, name in enumerate(self.manifest.access_points)}
        self._ids = KnownIds(self._index)
        with refusing_damage():
            self.method = load_method(self.manifest, graphs)
        judge = Format1Familiarity if self.manifest.format_version == 1 else Familiarity
        self._familiarity = None if self.method.judges_familiarity else judge(self.manifest, graphs)
        self._kinds = missing.Kinds(self.manifest) if self.manifest.beacons else None
        self._filler = missing.Filler(self.manifest, graphs) if missing.GRAPH in model.graphs else None

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Locator":
        """Open a model file: ``path``, else ``EDGELOC_MODEL``, else ``site.edgeloc`` in the usual folders."""
        found = find_model(path)
        model = read_model(found)
        try:
            return cls(model)
        except ModelError as error:
            raise ModelError(f"{found}: {error}") from error

    def locate(self, scan: Scan | Mapping[str, Any], *, guess: bool = False) -> Fix:
        """Locate a Scan, a map of id to dBm, or a scan's JSON object.

        With ``guess``, an ``unknown`` fix still holds the best guess. Raises ScanError for a malformed scan.
        """
        return self.analyse(scan, guess=guess).fix

    def analyse(self, scan: Scan | Mapping[str, Any], *, guess: bool = False) -> Analysis:
        """Locate a scan as ``locate`` does, and return the result of every step."""
        scan = self.check(scan)
        heard = self.hear(scan)
        estimate = self._estimate(heard)
        return Analysis(scan, heard, estimate, self._fix(scan, heard, estimate, guess))

    def analyse_each(
        self, scans: Sequence[Scan | Mapping[str, Any]], *, guess: bool = False
    ) -> list[Analysis]:
        """``analyse`` for a batch of scans, which is faster. A malformed scan fails the whole batch."""
        if len(scans) < 2:
            return [self.analyse(scan, guess=guess) for scan in scans]
        checked = list(map(self.check, scans))
        heard = list(map(self.hear, checked))
        plain = [each for each in heard if len(each.indices) and not self._filler_for(each)]
        found = dict(zip(plain, self.method.estimate_each(plain), strict=True))
        estimates = [self._estimate(each, found.get(each)) for each in heard]
        steps = zip(checked, heard, estimates, strict=True)
        return [Analysis(*each, self._fix(*each, guess)) for each in steps]

    def check(self, scan: Scan | Mapping[str, Any]) -> Scan:
        """The scan with valid levels and normal ids."""
        if isinstance(scan, Scan):
            if self._ids.are_plain(scan.readings):
                return scan
            return self._ids.match(scan.with_readings(clean_readings(scan.readings, self.manifest.signal)))
        if self._ids.are_plain(scan):
            return Scan(dict(scan))
        return self._ids.match(Scan.from_json(scan, self.manifest.signal))

    def hear(self, scan: Scan) -> Heard:
        """A checked scan in the model's terms."""
        indices, levels, strangers = [], [], []
        find = self._index.get
        for name, level in scan.readings.items():
            index = find(name)
            if index is None:
                strangers.append(level)
            else:
                indices.append(index)
                levels.append(level)
        heard = Heard(np.array(indices, np.int64), np.array(levels, np.float32), strangers)
        if scan.offline or scan.beacons or self._kinds:
            self._allow_for_missing(scan, heard)
        return heard

    def _allow_for_missing(self, scan: Scan, heard: Heard) -> None:
        indices, known = heard.indices.tolist(), self._index
        offline = {known[name] for name in scan.offline if name in known}.difference(indices)
        if self._kinds:
            offline.update(self._kinds.missing(indices))
        if offline:
            heard.offline = np.array(sorted(offline), np.int64)
        if scan.beacons and heard.strangers:
            # A radio that the survey never used hears only strangers, which says nothing against the place.
            kinds = {name in scan.beacons for name in scan.readings if name in known}
            heard.strangers = [
                level
                for name, level in scan.readings.items()
                if name not in known and (name in scan.beacons) in kinds
            ]

    def _estimate(self, heard: Heard, found: Estimate | None = None) -> Estimate:
        """The method's answer before calibration. ``found`` is its bare answer, if it has been asked."""
        if not len(heard.indices):
            return blind_guess(self.manifest.places)
        if filler := self._filler_for(heard):
            filled, judgement = filler.fill(heard)
            estimate = self.method.estimate(filled)
            estimate.familiarity, *estimate.cues = judgement
        else:
            estimate = found or self.method.estimate(heard)
            if self._familiarity is not None:
                estimate.familiarity, *estimate.cues = self._familiarity.judge(heard)
        if self.manifest.signal == "rssi":
            is_whole = heard.offline is None or bool(self._kinds and self._kinds.are_beacons(heard))
            calibration = self.manifest.calibration
            estimate.familiarity *= calibration.familiarity_factor(heard, estimate.cues, is_whole)
        return estimate

    def _filler_for(self, heard: Heard) -> missing.Filler | None:
        return None if heard.offline is None else self._filler

    def _fix(self, scan: Scan, heard: Heard, estimate: Estimate, guess: bool) -> Fix:
        """Calibrate an estimate and put it in the survey's coordinates."""
        calibration, frame = self.manifest.calibration, self.manifest.frame
        total, known = len(scan.readings), len(heard.indices)
        reason = None
        if not known:
            empty = "the scan has no readings" if scan.faults is None else "the tag is barely heard"
            reason = "no access point in the scan is in the model" if total else empty
        elif estimate.familiarity < calibration.least_familiarity:
            reason = "the scan does not look like any surveyed place"
        if reason and not guess:
            return Fix("unknown", heard=total, known=known, time=scan.time, device=scan.device, reason=reason)
        x, y = frame.from_local(*estimate.position) if estimate.position else (None, None)
        space = estimate.space
        return Fix(
            "unknown" if reason else "ok",
            space.building,
            space.floor,
            space.room,
            x,
            y,
            *calibration.radius_and_confidence(estimate),
            total,
            known,
            scan.time,
            scan.device,
            reason,
        )


def blind_guess(places: Places) -> Estimate:
    """With nothing to go on: the middle of the space that has most places."""
    counts = np.bincount(places.space)
    space = int(counts.argmax())
    certainty = float(counts[space] / len(places))
    located = ~np.isnan(places.position[:, 0])
    inside = places.position[located & (places.space == space)]
    if not len(inside):
        return Estimate(places.spaces[space], None, 0.0, certainty, 0.0)
    x, y = inside.mean(axis=0).tolist()
    spread = float(np.hypot(*(places.position[located] - (x, y)).T).mean())
    return Estimate(places.spaces[space], (x, y), spread, certainty, 0.0)

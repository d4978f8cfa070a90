"""``manifest.json``: all of a model that is not a graph."""

import math
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field
from typing import Any, get_args

import numpy as np

from edgeloc.errors import ModelError
from edgeloc.model.calibration import Calibration
from edgeloc.model.estimate import CUES
from edgeloc.model.validation import finite_numbers, indices_below, require
from edgeloc.scan import Signal
from edgeloc.site import Frame, Places, Space

FORMAT = "edgeloc"
FORMAT_VERSION = 3
"""The format that training writes, and the newest that this code reads."""


@dataclass(frozen=True, eq=False, repr=False)
class Manifest:
    """What a model knows of its site, and of its own errors."""

    method: str
    signal: Signal
    access_points: tuple[str, ...]
    frame: Frame
    places: Places
    settings: dict[str, Any]
    """The method's own encoding and fusion parameters."""
    calibration: Calibration = field(default_factory=Calibration)
    baseline: dict[str, Any] = field(default_factory=dict)
    """What the survey heard where, for ``edgeloc health`` to compare with."""
    card: dict[str, Any] = field(default_factory=dict)
    """For people: what the model was trained on, and the accuracy to expect."""
    survey_sketch: str = ""
    """Hashes of some of the survey's scans, by which ``edgeloc evaluate`` recognises them."""
    unit: str | None = None
    """The unit of x and y, such as "m", where ``train --unit`` gave one."""
    beacons: frozenset[str] = frozenset()
    """The access points that the survey heard by Bluetooth."""
    model_id: str = ""
    format_version: int = FORMAT_VERSION
    """The format of the file that this manifest was read from."""

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "format_version": self.format_version,
            "model_id": self.model_id,
            "method": self.method,
            "signal": self.signal,
            "card": self.card,
            "calibration": asdict(self.calibration),
            "frame": asdict(self.frame),
            "unit": self.unit,
            "settings": self.settings,
            "access_points": self.access_points,
            "beacons": sorted(self.beacons),
            "places": {
                "zones": [asdict(space) for space in self.places.spaces],
                "zone": self.places.space.tolist(),
                "position": [None if math.isnan(x) else [x, y] for x, y in self.places.position.tolist()],
            },
            "baseline": self.baseline,
            "survey_sketch": self.survey_sketch,
        }

    @classmethod
    def from_json(cls, record: Any) -> "Manifest":
        """Call it inside ``refusing_damage``, since a missing field raises one of Python's own errors."""
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise ModelError("this is not an edgeloc model; make one with `edgeloc train`")
        version, names = record["format_version"], record["access_points"]
        require(type(version) is int and version >= 1, "format version")
        if version > FORMAT_VERSION:
            raise ModelError(
                f"the model has format {version}, which is newer than this edgeloc reads "
                f"(up to {FORMAT_VERSION}); upgrade edgeloc"
            )
        require(record["signal"] in get_args(Signal), "signal")
        require(isinstance(names, list) and set(map(type, names)) == {str}, "access points")
        return cls(
            method=str(record["method"]),
            signal=record["signal"],
            access_points=tuple(names),
            frame=Frame(_pair(record["frame"]["origin"], "origin"), bool(record["frame"]["degrees"])),
            places=_places(record["places"]),
            settings=dict(record["settings"]),
            calibration=_calibration(record["calibration"], version),
            baseline=dict(record["baseline"]),
            card=dict(record["card"]),
            survey_sketch=str(record.get("survey_sketch", "")),
            unit=None if record.get("unit") is None else str(record["unit"]),
            beacons=frozenset(record.get("beacons", ())).intersection(names),
            model_id=str(record["model_id"]),
            format_version=version,
        )


def _pair(values: Any, part: str) -> tuple[float, float]:
    first, second = finite_numbers(values, 2, part).tolist()
    return first, second


def _places(record: Any) -> Places:
    spaces = tuple(Space(**space) for space in record["zones"])
    require(all(isinstance(label, Hashable) for z in spaces for label in vars(z).values()), "labels")
    space = indices_below(record["zone"], len(spaces), "places")
    position = np.array([xy or (math.nan, math.nan) for xy in record["position"]], np.float64)
    require(position.shape == (len(space), 2) and not np.isinf(position).any(), "places")
    require(np.array_equal(*np.isnan(position).T), "places")
    return Places(spaces, space, position)


def _calibration(record: Any, version: int) -> Calibration:
    if version == 1:
        record = asdict(Calibration()) | record
    fields: dict[str, Any] = {"faint_miss_cost": float(record.get("faint_miss_cost", 0))}
    for name in ("radius_line", "confidence_curve", "surveyed_curve"):
        fields[name] = None if record[name] is None else _pair(record[name], "calibration")
    for name in ("low_cues", "radius_cues", "confidence_cues"):
        fields[name] = tuple(map(float, record[name]))
    for name in (
        "least_familiarity",
        "unsurveyed_growth",
        "least_known_share",
        "silence",
        "faint_level",
        "faint_cost",
        "faint_count",
        "loud_level",
    ):
        fields[name] = float(record[name])
    require(fields["least_known_share"] > 0 and fields["unsurveyed_growth"] >= 0, "calibration")
    require(fields["faint_cost"] >= 0 and fields["faint_miss_cost"] >= 0, "calibration")
    require(len(fields["low_cues"]) in (0, CUES), "calibration")
    require({len(fields["radius_cues"]), len(fields["confidence_cues"])} <= {0, 2 * CUES}, "calibration")
    return Calibration(**fields)

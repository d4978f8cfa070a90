"""A coarse radio map: what the survey heard in each area. It is the manifest's ``baseline``."""

import base64
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc.scan import WEAKEST_DBM
from edgeloc.site import Space

MOST_ENTRIES = 48
"""Of one area."""
UNDEPENDABLE = WEAKEST_DBM
ESTIMATED = "estimated"
"""The key that marks a baseline as worked out from anchors. It knows nothing of the site's other radios."""
_ENTRY = np.dtype([("access_point", "<u4"), ("strength", "u1"), ("loss", "u1")])


def strength(levels: Floats) -> Floats:
    """dB above -100 dBm, where receivers stop hearing; so "not heard" is 0."""
    return np.minimum(np.maximum(levels + 100, 1), 100)


@dataclass(frozen=True, eq=False)
class Areas:
    """An area is a group of survey scans that sound alike. It has an entry for each main access point."""

    spaces: tuple[Space, ...]
    """For each area, where most of its scans were taken."""
    area: Ints
    """For each entry, its area. Sorted."""
    access_point: Ints
    strength: Floats
    """For each entry, the mean over the area's scans."""
    dependable: Floats
    """For each entry, the dBm that most of the area's scans reached, or UNDEPENDABLE."""
    level: Floats | None = None
    """For each entry, the mean dBm of the scans that heard it. Format 1 did not record it."""

    def to_json(self) -> dict[str, Any]:
        """Entries are packed into one string, since every ``predict`` parses the manifest."""
        entries = np.zeros(len(self.area), _ENTRY)
        entries["access_point"] = self.access_point
        entries["strength"] = np.round(self.strength)
        entries["loss"] = np.round(-self.dependable)
        number = {space: index for index, space in enumerate(dict.fromkeys(self.spaces))}
        record = {
            "zones": [asdict(space) for space in number],
            "zone": [number[space] for space in self.spaces],
            "size": np.bincount(self.area, minlength=len(self.spaces)).tolist(),
            "entries": base64.b64encode(entries.tobytes()).decode(),
        }
        if self.level is not None:
            record["levels"] = base64.b64encode(np.round(-self.level).astype(np.uint8).tobytes()).decode()
        return record

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Areas":
        entries = np.frombuffer(base64.b64decode(record["entries"]), _ENTRY)
        spaces, sizes = [Space(**space) for space in record["zones"]], record["size"]
        if not len(sizes) == len(record["zone"]) > 0 or sum(sizes) != len(entries) or min(sizes) < 1:
            raise ValueError("its baseline is inconsistent")
        level = None
        if "levels" in record:
            level = (
                -np.frombuffer(base64.b64decode(record["levels"]), np.uint8)
                .astype(float)
                .reshape(len(entries))
            )
        return cls(
            spaces=tuple(spaces[index] for index in record["zone"]),
            area=np.repeat(np.arange(len(sizes)), sizes),
            access_point=entries["access_point"].astype(np.int64),
            strength=entries["strength"].astype(float),
            dependable=-entries["loss"].astype(float),
            level=level,
        )

    def least_listed(self) -> Floats:
        """For each area whose list is full, the level of a weak entry; for the others, UNDEPENDABLE."""
        sizes = np.bincount(self.area)
        weakest = np.minimum.reduceat(self.strength, np.cumsum(sizes) - sizes)
        return np.where(sizes >= MOST_ENTRIES, weakest - 90, UNDEPENDABLE)

    def weights(self) -> Floats:
        """Each area's strengths at unit length. A scan belongs where its product with them is largest."""
        lengths = np.sqrt(np.bincount(self.area, self.strength**2))
        weights: Floats = self.strength / lengths[self.area]
        return weights

"""Floor plans: a folder of images, and the file ``plans.json`` that says where each lies on the site."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

from edgeloc.errors import EdgelocError
from edgeloc.files import write_atomically
from edgeloc.fix import Label

INDEX_NAME = "plans.json"

Transform: TypeAlias = tuple[float, float, float, float, float, float]
"""``a`` to ``f`` in ``x = a * column + b * row + c`` and ``y = d * column + e * row + f``."""

_VERSION = 1
_IMAGE_NAME = re.compile(r"[\w-]+\.(png|jpg)")


@dataclass(frozen=True)
class Plan:
    """The picture of one floor. Columns and rows are pixels from its top left corner."""

    id: str
    building: Label | None
    floor: Label | None
    image: str
    """The name of a PNG or JPEG file in the folder."""
    width: int
    height: int
    transform: Transform | None = None
    """From pixels to the survey's coordinates. None until the plan is placed."""
    misfit: float | None = None
    """For a plan fitted to points, how far the worst one is off, in the unit of a fix's radius."""


def read_plans(folder: Path) -> list[Plan]:
    """Nothing if the folder has no index."""
    index = folder / INDEX_NAME
    if not index.exists():
        return []
    try:
        content = json.loads(index.read_bytes())
        if content["version"] > _VERSION:
            raise EdgelocError(f"{index}: a newer edgeloc wrote it; upgrade edgeloc")
        return [_plan(record) for record in content["plans"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise EdgelocError(
            f"{index} is damaged ({error!r:.100}); restore it, or delete it and upload the plans again"
        ) from error


def write_plans(folder: Path, plans: Iterable[Plan]) -> None:
    content = {"version": _VERSION, "plans": list(map(asdict, plans))}
    write_atomically(folder / INDEX_NAME, json.dumps(content, indent=1, allow_nan=False).encode())


def is_invertible(transform: Transform) -> bool:
    """Whether the numbers are finite, and do not squash the image into a line."""
    a, b, _, d, e, _ = transform
    return all(map(math.isfinite, transform)) and a * e != b * d


def _plan(record: Any) -> Plan:
    plan = Plan(**record | {"transform": record["transform"] and tuple(record["transform"])})
    labels_fit = all(isinstance(label, int | str | None) for label in (plan.building, plan.floor))
    if not (labels_fit and _IMAGE_NAME.fullmatch(plan.image) and plan.width > 0 and plan.height > 0):
        raise ValueError("a plan's labels, image or size")
    if plan.transform is not None and not is_invertible(plan.transform):
        raise ValueError("a plan's transform")
    return plan

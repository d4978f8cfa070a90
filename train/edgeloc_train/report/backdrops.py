"""The floor plans that the report's maps are drawn on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edgeloc.arrays import Floats
from edgeloc.errors import EdgelocError
from edgeloc.plans import Transform, read_plans
from edgeloc_train.evaluation.site import FloorId

_LONGEST_SIDE = 1200
"""In pixels. A map is no wider than that, and a report may hold dozens."""


@dataclass(frozen=True, eq=False)
class Backdrop:
    picture: Image.Image
    corners: Floats
    """Where the picture's top left, top right, bottom left and bottom right corners lie."""


def read_backdrops(folder: Path) -> dict[FloorId, Backdrop]:
    """The placed plans in a hub's folder, or in a copy of the ``plans`` folder inside it."""
    inner = folder / "plans" if (folder / "plans").is_dir() else folder
    backdrops = {
        FloorId(plan.building, plan.floor): Backdrop(
            _read_picture(inner / plan.image), _corners(plan.transform, plan.width, plan.height)
        )
        for plan in read_plans(inner)
        if plan.transform
    }
    if not backdrops:
        raise EdgelocError(f"{folder} holds no placed plan; give a hub's folder, after placing a plan in it")
    return backdrops


def _corners(transform: Transform, width: int, height: int) -> Floats:
    pixels = np.array([(0, 0, 1), (width, 0, 1), (0, height, 1), (width, height, 1)], np.float64)
    return np.asarray(pixels @ np.reshape(transform, (2, 3)).T)


def _read_picture(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as image:
            picture = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise EdgelocError(
            f"{path}: the plan cannot be read ({error}); upload it to the hub again"
        ) from error
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return picture

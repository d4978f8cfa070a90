"""The name of the unit of a survey's x and y."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgeloc.model.file import Model

_LONGEST_UNIT = 16


def checked_unit(text: object) -> str:
    unit = text.strip() if isinstance(text, str) else ""
    if not (unit[:1].isalpha() and unit.isprintable() and len(unit) <= _LONGEST_UNIT):
        raise ValueError(f"unit must be a name of up to {_LONGEST_UNIT} characters, such as m, ft or px")
    return unit


def with_unit(model: Model, unit: str | None, warn: Callable[[str], None]) -> Model:
    """The model with its unit recorded, and with a new id, since two different files must not share one."""
    manifest = model.manifest
    if unit is None:
        return model
    if manifest.frame.degrees:
        warn("Ignored --unit: the survey is in degrees, and its errors and radii are in metres.")
        return model
    if np.isnan(manifest.places.position).all():
        warn("Ignored --unit: the survey has no x and y.")
        return model
    model_id = hashlib.sha256(f"{manifest.model_id} {unit}".encode()).hexdigest()[: len(manifest.model_id)]
    return replace(model, manifest=replace(manifest, unit=unit, model_id=model_id))

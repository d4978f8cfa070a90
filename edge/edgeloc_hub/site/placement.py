"""Finds where a plan lies on the site, from what the owner marked on it."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from edgeloc.arrays import Floats
from edgeloc.plans import Transform, is_invertible
from edgeloc.site import Frame
from edgeloc_hub.errors import HubError
from edgeloc_hub.shapes import Number, Point, Shape

_CLEARLY_BETTER = 0.5
"""Points on a line fit either way round, so mirroring must cut the misfit to this share."""


class ByDistance(Shape):
    """For a new site. x runs to the right of the image, and y up it."""

    by: Literal["distance"]
    start: Point
    """A pixel, as column and row."""
    end: Point
    distance: Number = Field(gt=0)
    """From start to end on the site."""
    origin: Point | None = None
    """The pixel at which x and y are 0. By default, the bottom left corner."""


class Pair(Shape):
    pixel: Point
    point: Point
    """The survey's x and y."""


class ByPoints(Shape):
    """For a site that already has coordinates. The plan is moved, scaled and turned to fit them best."""

    by: Literal["points"]
    pairs: list[Pair] = Field(min_length=2, max_length=100)
    mirrored: bool | None = None
    """True if y runs down the image when x runs to its right. By default, three points decide."""


class ByTransform(Shape):
    by: Literal["transform"]
    transform: tuple[Number, Number, Number, Number, Number, Number]


Placement: TypeAlias = Annotated[ByDistance | ByPoints | ByTransform, Field(discriminator="by")]


@dataclass(frozen=True)
class Placed:
    transform: Transform
    misfit: float | None = None


def place(placement: Placement, height: int, degrees: bool) -> Placed:
    """``degrees`` says that the site's x and y are longitude and latitude."""
    match placement:
        case ByDistance() if degrees:
            raise HubError("this site is in longitude and latitude, so fit the plan to two known points")
        case ByDistance():
            placed = _by_distance(placement, height)
        case ByPoints():
            placed = _by_points(placement, degrees)
        case ByTransform():
            placed = Placed(placement.transform)
    if not is_invertible(placed.transform):
        raise HubError("that would give the plan no size; mark points that are far apart")
    return placed


def _by_distance(placement: ByDistance, height: int) -> Placed:
    if (pixels := math.dist(placement.start, placement.end)) < 1:
        raise HubError("the two points are the same pixel; mark the ends of something long")
    scale = placement.distance / pixels
    column, row = placement.origin or (0, height)
    return Placed((scale, 0.0, -scale * column, 0.0, -scale, scale * row))


def _by_points(placement: ByPoints, degrees: bool) -> Placed:
    pixels = np.array([pair.pixel for pair in placement.pairs])
    if np.ptp(pixels, axis=0).max() < 1:
        raise HubError("the points are all the same pixel; mark points that are far apart")
    if len({pair.point for pair in placement.pairs}) < 2:
        raise HubError("the points all have the same coordinates; mark points that are far apart")
    frame = Frame(placement.pairs[0].point, degrees)
    points = frame.to_local(np.array([pair.point for pair in placement.pairs]))
    (plain, plain_misfit), (mirror, mirror_misfit) = _fit(pixels, points, -1), _fit(pixels, points, 1)
    mirrored = placement.mirrored
    if mirrored is None:
        pixel_size = math.hypot(*plain[:, 0])
        mirrored = plain_misfit > pixel_size and mirror_misfit < _CLEARLY_BETTER * plain_misfit
    matrix = (mirror if mirrored else plain) / np.array(frame.scale)[:, None]
    matrix[:, 2] += frame.origin
    a, b, c, d, e, f = matrix.ravel().tolist()
    return Placed((a, b, c, d, e, f), mirror_misfit if mirrored else plain_misfit)


def _fit(pixels: Floats, points: Floats, row_sign: int) -> tuple[Floats, float]:
    """The least-squares similarity as a 2 by 3 matrix, and its worst miss.

    Among complex numbers, turning and scaling is one multiplication.
    """
    source, target = pixels @ (1, 1j * row_sign), points @ (1, 1j)
    centred = source - source.mean()
    turn = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - turn * source.mean()
    columns = np.array([turn, turn * 1j * row_sign, shift])
    return np.array([columns.real, columns.imag]), float(np.abs(turn * source + shift - target).max())

"""The spots at which a map is worked out: a grid where positions are known, and else one for each room."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.fix import Label
from edgeloc.packets.receiver_map import SILENCE_DBM
from edgeloc.site import Space
from edgeloc_train.anchors import AnchorList
from edgeloc_train.anchors.evidence import Evidence, covers_room
from edgeloc_train.anchors.grid import ROOM_METRES, lay_out_grid
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.places import number

_OWN_METRES = 2.5
"""The usual distance from an anchor within its own room."""
_MEAN_DISTANCE = 0.55
"""Between two random points of a square, as a share of its side."""
_RANK_POWER = 0.4
"""The distance of a room's nth loudest anchor grows with this power of n."""
_SHORTCUT = 0.65
"""The distance between two rooms, as a share of the way through a third that lies between them."""
_MOST_WALLS = 4.0
_NEXT_BUILDING_METRES = 40.0


@dataclass(frozen=True, eq=False)
class Spots:
    """Lengths are in metres. A table has a row for each spot and a column for each anchor."""

    spaces: tuple[Space, ...]
    """For each spot."""
    position: Floats
    """NaN for the spot that stands for a whole room."""
    answer: Floats
    """The position that a fix gives for each."""
    step: float
    metres: Floats
    floors: Floats
    walls: Floats
    is_known: Mask
    """Where it is False, the distance and the walls are only what is usual between two rooms."""

    def __len__(self) -> int:
        return len(self.spaces)

    @cached_property
    def located(self) -> Mask:
        return ~np.isnan(self.position[:, 0])

    @cached_property
    def is_anchored(self) -> Mask:
        """False for a room that only the survey knows."""
        return np.asarray(self.is_known.any(axis=1))

    @cached_property
    def space_of(self) -> Ints:
        return number(self.spaces)


def lay_out_spots(anchors: AnchorList, survey: ScanTable) -> Spots:
    """The survey may be empty. Each room of its own or of an anchor's that the grid lacks is one spot."""
    grid, own = lay_out_grid(anchors, survey), [anchor.space for anchor in anchors.items]
    named = (space for space in survey.spaces() if space.room is not None)
    rooms = [space for space in dict.fromkeys([*own, *named]) if space not in set(grid.spaces)]
    nowhere, spaces = np.full((len(rooms), 2), np.nan), (*grid.spaces, *rooms)
    position, answer = np.r_[grid.position, nowhere], np.r_[grid.answer, nowhere]

    distinct, of = list(dict.fromkeys(spaces)), number(spaces)
    same = np.array([[space == other for other in own] for space in distinct])[of]
    walled = np.array([[None not in (space.room, other.room) for other in own] for space in distinct])[of]
    floors = np.array([[_floors(space.floor, other.floor) for other in own] for space in distinct])[of]
    apart = np.array([[space.building != other.building for other in own] for space in distinct])[of]

    metres = cdist(position, anchors.position)
    is_known = ~np.isnan(metres) | same
    guessed = np.where(same, _OWN_METRES, _guess_distances(distinct, anchors, survey)[of])
    metres = np.where(np.isnan(metres), guessed, metres)
    walls = (walled & ~same) * np.clip(metres / ROOM_METRES, floors == 0, _MOST_WALLS)
    # Each building may have coordinates of its own.
    metres[apart], walls[apart] = _NEXT_BUILDING_METRES, _MOST_WALLS
    return Spots(spaces, position, answer, grid.step, metres, floors, walls, is_known)


def _guess_distances(spaces: list[Space], anchors: AnchorList, survey: ScanTable) -> Floats:
    """From each space to each anchor of another, for where no position tells.

    A surveyed room lies next to the anchor that it hears best, and two that it hears well are neighbours.
    A correction is of one odd spot, so it moves no anchor's room.
    """
    usual = ROOM_METRES * max(_MEAN_DISTANCE * math.sqrt(len(spaces)), 1.0)
    metres, own = (
        np.full((len(spaces), len(anchors.items)), usual),
        [anchor.space for anchor in anchors.items],
    )
    space_of = number([*spaces, *survey.spaces()])[len(spaces) :]
    taught = np.unique(space_of[space_of < len(spaces)])
    if anchors.located.all() and all(spaces[index] in own for index in taught):
        return metres
    levels = np.nan_to_num(Evidence.of(survey, anchors.ids).levels, nan=SILENCE_DBM)
    covered = [index for index in taught if covers_room(survey, spaces[index], anchors.ids)]
    for index in (index for index in taught if index in covered or spaces[index] not in own):
        is_own = np.array([space == spaces[index] for space in own])
        ranks = np.argsort(np.lexsort((-levels[space_of == index].mean(axis=0), is_own))) + 1
        metres[index] = np.where(is_own, 0.0, ROOM_METRES * ranks**_RANK_POWER)
    for index, space in enumerate(spaces):
        if covered and index not in covered and space in own:
            ways = metres[covered] + metres[covered, own.index(space), None]
            metres[index] = np.maximum(_SHORTCUT * ways.min(axis=0), ROOM_METRES)
    return metres


def _floors(one: Label | None, other: Label | None) -> float:
    """How many floors lie between two. Floors with names are taken to be next to each other."""
    return abs(one - other) if isinstance(one, int) and isinstance(other, int) else float(one != other)

"""Notices when an anchor is moved or newly put up, since what was heard before then no longer holds for it.

A move is dated by the visits that the survey had and by the time watched, so no wall clock has a say.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from edgeloc.anchors import Anchor
from edgeloc.site import Frame
from edgeloc_hub.anchors.store import Anchors, is_placed
from edgeloc_hub.errors import NotFoundError
from edgeloc_hub.notes import read_note, write_note
from edgeloc_hub.surveying.file import SurveyFile

_FAR_METRES = 2.0
"""A pin that is dragged less than this, within its room, has only been set right."""


@dataclass(frozen=True)
class Move:
    anchor: str
    visits: tuple[str, ...]
    """Those that the survey had until then. They stay in training, since leaving the anchor out errs more."""
    watched: float | None
    """The seconds that the hub had watched. None for a new anchor, which those visits never heard."""


@dataclass(frozen=True)
class MovedAnchor:
    """``scans`` of the survey are older than its move."""

    id: str
    scans: int


@dataclass(frozen=True)
class _Placings:
    places: tuple[Anchor, ...] = ()
    """Where each anchor was put, even one that has since been taken out."""
    moves: tuple[Move, ...] = ()
    """Oldest first."""


_FILE = TypeAdapter(_Placings)


class AnchorMoves:
    """Any thread may use it. ``frame`` gives whether x and y are degrees, and the metres in their unit."""

    def __init__(
        self, path: Path, anchors: Anchors, survey: SurveyFile, frame: Callable[[], tuple[bool, float]]
    ) -> None:
        self._path, self._anchors, self._survey, self._frame = path, anchors, survey, frame
        self._kept = read_note(path, _FILE, _Placings())
        anchors.on_relabel = self._relabel

    @property
    def since(self) -> float:
        """The seconds that the hub had watched at the latest move."""
        return max((move.watched for move in self._kept.moves if move.watched is not None), default=-1.0)

    def follow(self, watched: float) -> None:
        """Compares the anchors with where they were, so an edit while the hub was stopped counts too."""
        with self._anchors.lock:
            places, moved, new = {one.id: one for one in self._kept.places}, [], []
            for anchor in filter(is_placed, self._anchors.all):
                if (before := places.get(anchor.id)) is None:
                    new.append(anchor)
                elif self._has_moved(before, anchor):
                    moved.append(anchor)
                else:  # The first point stays, so that small steps add up.
                    anchor = replace(anchor, **{k: v for k, v in vars(before).items() if v is not None})
                places[anchor.id] = anchor
            # A power cut or an erasure sets the sample's clock back.
            moves = [
                replace(one, watched=one.watched and min(one.watched, watched)) for one in self._kept.moves
            ]
            moves += [Move(anchor.id, tuple(self._scans_by_visit()), watched) for anchor in moved]
            if new and (surveyed := self._survey.records()):
                heard = self._survey.ids()
                for anchor in new:
                    floor = anchor.building, anchor.floor
                    near = {
                        str(one.visit) for one in surveyed if (one.place.building, one.place.floor) == floor
                    }
                    if near and anchor.id not in heard:
                        moves.append(Move(anchor.id, tuple(sorted(near)), None))
            self._keep(_Placings(tuple(places.values()), tuple(moves)))

    def take_back(self, anchor_id: str) -> None:
        """The owner says that the scans from before the anchor's latest move still hold."""
        with self._anchors.lock:
            moves = list(self._kept.moves)
            if not (own := [index for index, move in enumerate(moves) if move.anchor == anchor_id]):
                raise NotFoundError("that anchor has not been moved")
            del moves[own[-1]]
            self._keep(replace(self._kept, moves=tuple(moves)))

    def in_survey(self) -> list[MovedAnchor]:
        """The anchors whose latest move is newer than some of the survey's scans."""
        latest = {move.anchor: move for move in self._kept.moves if move.visits}
        scans = self._scans_by_visit() if latest else Counter()
        found = (MovedAnchor(name, sum(scans[one] for one in move.visits)) for name, move in latest.items())
        return [one for one in found if one.scans and self._anchors.get(one.id)]

    def metres_between(self, one: tuple[float, float], other: tuple[float, float]) -> float:
        degrees, metres = self._frame()
        return math.hypot(*Frame(one, degrees).to_local(np.array([other]))[0]) * metres

    def _has_moved(self, before: Anchor, after: Anchor) -> bool:
        """A label that is only given, or only cleared, is no move."""
        labels = zip(vars(before.space).values(), vars(after.space).values(), strict=True)
        if any(old != new and None not in (old, new) for old, new in labels):
            return True
        if not (before.point and after.point) or before.point == after.point:
            return False
        return self.metres_between(before.point, after.point) > _FAR_METRES

    def _relabel(self, is_meant: Callable[[Anchor], bool], fields: dict[str, Any]) -> None:
        places = tuple(replace(one, **fields) if is_meant(one) else one for one in self._kept.places)
        self._keep(replace(self._kept, places=places))

    def _scans_by_visit(self) -> Counter[str]:
        return Counter(str(record.visit) for record in self._survey.records())

    def _keep(self, kept: _Placings) -> None:
        if kept != self._kept:
            self._kept = kept
            write_note(self._path, _FILE, kept)

"""The routes that say where the fixed radios are, and that try imagined ones out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self
from urllib.parse import unquote

from fastapi import APIRouter, Body
from pydantic import AfterValidator, Field, model_validator

from edgeloc.anchors import MAX_ANCHORS, Anchor, Kind
from edgeloc.scan import normalise_id
from edgeloc.surveying.places import spelt_as_before
from edgeloc.words import quoted
from edgeloc_hub.anchors.moves import MovedAnchor
from edgeloc_hub.anchors.planner import MOST_PLANNED, Forecast, forecast
from edgeloc_hub.errors import HubError
from edgeloc_hub.hub import Hub
from edgeloc_hub.shapes import Point, Shape, check_name
from edgeloc_hub.surveying.visit import Place
from edgeloc_hub.web.needs import OWNER, TheHub

router = APIRouter(prefix="/api", tags=["Set up"], dependencies=OWNER)


def _checked_id(text: str) -> str:
    return normalise_id(check_name(text))


class AnchorPlace(Place):
    kind: Kind | None = None
    """By default, training tells it from the scans."""


class AnchorChange(AnchorPlace):
    """A field that is left out stays as it is, and null clears it."""

    id: Annotated[str, AfterValidator(_checked_id)]

    @model_validator(mode="after")
    def _names_both_axes(self) -> Self:
        if ("x" in self.model_fields_set) != ("y" in self.model_fields_set):
            raise ValueError("give both x and y, or neither")
        return self


class ImaginedPoints(Shape):
    points: list[Point] = Field(max_length=MOST_PLANNED)


@dataclass(frozen=True)
class Planning:
    """``points`` are the imagined receivers, and ``anchors`` the real ones on that floor."""

    points: list[Point]
    anchors: list[Point]
    forecast: Forecast


@router.get("/anchors")
def list_anchors(hub: TheHub) -> list[Anchor]:
    hub.anchors.refresh()
    return hub.anchors.all


@router.put("/anchors/{anchor_id:path}")
def place_anchor(hub: TheHub, anchor_id: str, place: AnchorPlace) -> Anchor | None:
    """Replaces all of its fields. The hub then trains by itself."""
    _change(hub, {(name := _checked_id(unquote(anchor_id))): place.model_dump()})
    return hub.anchors.get(name)


@router.patch("/anchors")
def change_anchors(
    hub: TheHub, anchors: Annotated[list[AnchorChange], Body(max_length=MAX_ANCHORS)]
) -> list[Anchor]:
    """Adds or changes these, and leaves the others. The hub trains only if something has changed."""
    changes: dict[str, dict[str, Any]] = {}
    for one in anchors:
        if one.id in changes:
            raise HubError(f"{quoted(one.id)} is in the list twice; give each anchor once")
        changes[one.id] = one.model_dump(exclude_unset=True, exclude={"id"})
    _change(hub, changes)
    return hub.anchors.all


@router.delete("/anchors/{anchor_id:path}", status_code=204)
def remove_anchor(hub: TheHub, anchor_id: str) -> None:
    hub.anchors.remove(_checked_id(unquote(anchor_id)))


@router.get("/moves")
def list_moves(hub: TheHub) -> list[MovedAnchor]:
    """The anchors that were moved, or put up, after some of the survey's scans were taken."""
    return hub.moves.in_survey()


@router.delete("/moves/{anchor_id:path}", status_code=204)
def take_move_back(hub: TheHub, anchor_id: str) -> None:
    """Says that the earlier scans still hold, as when the change only mended a wrong entry."""
    hub.moves.take_back(_checked_id(unquote(anchor_id)))
    hub.events.changed("anchors")


@router.get("/plans/{plan_id}/planning")
def get_planning(hub: TheHub, plan_id: str) -> Planning:
    """An estimate of the error across the floor, and of where one more receiver would help most."""
    plan = hub.plans.get(plan_id)
    floor, points, degrees = (plan.building, plan.floor), hub.planner.on(plan), hub.degrees
    anchors = [one.point for one in hub.anchors.all if one.point and (one.building, one.floor) == floor]
    rooms = [room for room in hub.rooms.drawn() if (room.building, room.floor) == floor]
    return Planning(points, anchors, forecast(plan, rooms, [*anchors, *points], degrees, hub.unit_metres))


@router.put("/plans/{plan_id}/planning", status_code=204)
def imagine_receivers(hub: TheHub, plan_id: str, imagined: ImaginedPoints) -> None:
    """Replaces the floor's imagined receivers. They never become anchors."""
    hub.planner.put(hub.plans.get(plan_id), imagined.points)


def _change(hub: Hub, changes: Mapping[str, dict[str, Any]]) -> None:
    """A room that differs from another only in case or spaces is that room."""
    rooms = [space.room for space in hub.rooms.known()]
    for fields in changes.values():
        if room := fields.get("room"):
            fields["room"] = spelt_as_before(room, rooms)
            rooms.append(fields["room"])
    hub.anchors.change(changes)

"""The routes that run visits, and that show and mend the survey."""

import tempfile
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from edgeloc.formats.records import ScanLabels
from edgeloc.site import Space
from edgeloc.surveying import mending
from edgeloc.surveying.packet_scans import as_scans
from edgeloc.surveying.places import has_labels
from edgeloc_hub.errors import ConflictError, HubError, NotFoundError
from edgeloc_hub.shapes import Floor, Number, Room, Shape
from edgeloc_hub.surveying.coverage import Coverage, measure_coverage
from edgeloc_hub.surveying.visit import Place, VisitRequest, VisitState
from edgeloc_hub.web.needs import OWNER, TheHub, attachment, raw_body

router = APIRouter(prefix="/api/survey", tags=["Survey"], dependencies=OWNER)


class Tap(Shape):
    at: Number | None = None
    """The hub's time when the surveyor tapped, for a request that may be delayed. By default, now."""


class Attendance(Shape):
    closing: bool = False


class Verdict(Shape):
    keep: bool


class Restoring(Shape):
    number: int
    merge: bool = False
    """Needed if another room has taken the name of one in the drop."""


class Renaming(Floor):
    room: Room
    name: Room
    merge: bool = False


@dataclass(frozen=True)
class ScanCount:
    scans: int


class JsonLines(Response):
    media_type = "application/x-ndjson"


@router.get("")
def get_coverage(hub: TheHub, reach: Annotated[float, Query(gt=0, lt=1e9)] = 3) -> Coverage:
    return measure_coverage(hub.survey.records(), hub.survey.drops(), hub.rooms.drawn(), reach, hub.degrees)


@router.get("/visits")
def list_visits(hub: TheHub) -> list[VisitState]:
    """The visits since the hub started, and those that its restart ended, newest first."""
    return hub.surveyor.visits()


@router.post("/visits")
def start_visit(hub: TheHub, visit: VisitRequest) -> VisitState:
    """Labels a device's next scans. To correct a wrong answer, `teach` a short stay at the true place."""
    state = hub.surveyor.start(visit, hub.degrees, hub.station.manifest)
    if visit.teach and not visit.test:
        hub.teaching.ask()
        if visit.kind == "stay":
            hub.teaching.note_correction(state.id)
    return state


@router.get("/visits/{visit_id}")
def get_visit(hub: TheHub, visit_id: str) -> VisitState:
    return hub.surveyor.get(visit_id)


@router.put("/visits/{visit_id}/waypoints/{number}")
def reach_waypoint(hub: TheHub, visit_id: str, number: int, tap: Tap | None = None) -> VisitState:
    """Waypoints count from 0, where the walk starts. Reporting one twice changes nothing."""
    return hub.surveyor.reach(visit_id, number, tap.at if tap else None)


@router.delete("/visits/{visit_id}/waypoints/{number}")
def take_waypoint_back(hub: TheHub, visit_id: str, number: int) -> VisitState:
    """For the latest waypoint. The scans of its leg get their positions when it is reported again."""
    return hub.surveyor.take_back(visit_id, number)


@router.post("/visits/{visit_id}/attend")
def attend_visit(hub: TheHub, visit_id: str, attendance: Attendance) -> VisitState:
    """A page reports every 2 s while it is in sight. After `closing`, nothing is stored."""
    return hub.surveyor.attend(visit_id, attendance.closing)


@router.post("/visits/{visit_id}/doubted")
def settle_doubt(hub: TheHub, visit_id: str, verdict: Verdict) -> VisitState:
    """Restores the scans that sound like another place, or leaves them among the drops."""
    return hub.surveyor.settle(visit_id, verdict.keep)


@router.post("/visits/{visit_id}/stop")
def stop_visit(hub: TheHub, visit_id: str, tap: Tap | None = None) -> VisitState:
    """Scans that were taken after `at` are dropped."""
    return hub.surveyor.stop(visit_id, tap.at if tap else None)


@router.delete("/visits/{visit_id:path}", status_code=204)
def undo_visit(hub: TheHub, visit_id: str) -> None:
    """Drops the visit's scans, which can be restored."""
    hub.surveyor.undo(visit_id)
    hub.teaching.note_undoing()


@router.post("/drop")
def drop_scans(hub: TheHub, place: Place) -> ScanCount:
    """Drops the scans that have all of these labels. They can be restored."""
    if not place.labels():
        raise HubError("name the room, floor, building, or x and y whose scans to drop")
    wanted = place.labels()
    spaces = hub.rooms.meant(wanted, place.model_fields_set) if place.room else None

    def is_meant(at: ScanLabels) -> bool:
        return has_labels(at, wanted) and (spaces is None or Space(at.building, at.floor, at.room) in spaces)

    return ScanCount(hub.surveyor.drop(is_meant))


@router.post("/restore")
def restore_scans(hub: TheHub, drop: Restoring) -> ScanCount:
    try:
        restored = mending.restore(hub.survey.logbook, ScanLabels(), drop.number, drop.merge)
    except mending.RoomTakenError as error:
        raise ConflictError(
            f"another room is now called {error.room!r}, and restoring would merge the two for good", "merge"
        ) from None
    if not restored:
        raise NotFoundError(f"there is no drop {drop.number}; it may have been restored already")
    hub.events.changed("survey")
    return ScanCount(len(as_scans(restored)))


@router.post("/rename")
def rename_room(hub: TheHub, renaming: Renaming) -> ScanCount:
    """Renames a room in the survey, the models, history and the zones."""
    old = ScanLabels(renaming.building, renaming.floor, renaming.room)
    renamed = hub.rooms.rename(hub.rooms.meant(old, renaming.model_fields_set), renaming.name, renaming.merge)
    hub.zones_changed()
    hub.events.changed("all")
    return ScanCount(renamed)


@router.get("/file", response_class=JsonLines)
def download_survey(hub: TheHub) -> JsonLines:
    return JsonLines(hub.survey.content(), headers=attachment("survey.jsonl"))


@router.post("/file", openapi_extra=raw_body(JsonLines.media_type))
async def upload_survey(request: Request, hub: TheHub) -> ScanCount:
    """Adds the labelled scans that the survey lacks. One bad line refuses them all."""
    with tempfile.TemporaryFile(dir=hub.folder.path) as upload:
        async for chunk in request.stream():
            await run_in_threadpool(upload.write, chunk)
        upload.seek(0)
        added = await run_in_threadpool(hub.survey.add, upload, hub.room_names)
    hub.events.changed("survey")
    return ScanCount(added)

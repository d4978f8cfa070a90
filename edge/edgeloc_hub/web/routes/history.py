"""Looking back."""

import math
import time
from contextlib import suppress
from typing import Annotated, Literal, TypeAlias

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BeforeValidator

from edgeloc.fix import Fix
from edgeloc.scan import parse_time
from edgeloc_hub.history.event_log import StoredEvent
from edgeloc_hub.history.export import as_csv, as_json
from edgeloc_hub.history.time_spent import TimeSpent, time_spent
from edgeloc_hub.hub import Hub
from edgeloc_hub.web.needs import ERASER, LONG_READ, VIEWER, DeviceName, OfType, TheHub, attachment

router = APIRouter(prefix="/api", tags=["Look back"])


def _parse_moment(text: str | float) -> float | None:
    with suppress(ValueError):
        text = float(text)
    return parse_time(text) if text != "" else None


_MOMENT = Query(description="Unix seconds, or ISO 8601")
Moment: TypeAlias = Annotated[float, BeforeValidator(_parse_moment), _MOMENT]
Limit: TypeAlias = Annotated[float | None, BeforeValidator(_parse_moment), _MOMENT]
ForSpreadsheet: TypeAlias = Annotated[
    bool, Query(description="Begin with the byte order mark that Excel needs")
]


class CsvStream(StreamingResponse):
    media_type = "text/csv"


@router.get("/devices/{device}/history", dependencies=LONG_READ, response_model=list[Fix])
def get_history(
    hub: TheHub, device: DeviceName, since: Limit = None, until: Limit = None
) -> StreamingResponse:
    """Oldest first. Both limits are included."""
    return StreamingResponse(
        as_json(hub.history.records(device, *_span(since, until))), media_type="application/json"
    )


@router.get(
    "/devices/{device}/history.csv", dependencies=LONG_READ, response_class=CsvStream, status_code=200
)
def export_history(
    hub: TheHub,
    device: DeviceName,
    since: Limit = None,
    until: Limit = None,
    spreadsheet: ForSpreadsheet = False,
) -> CsvStream:
    return _export(hub, [device], _span(since, until), spreadsheet)


@router.get("/devices/{device}/time-spent", dependencies=LONG_READ)
def get_time_spent(hub: TheHub, device: DeviceName, since: Limit = None, until: Limit = None) -> TimeSpent:
    (start, end), timeout = _span(since, until), hub.station.settings.timeout
    fixes = (Fix(**one) for batch in hub.history.records(device, start - timeout, end) for one in batch)
    spaces = manifest.places.spaces if (manifest := hub.station.manifest) else ()
    return time_spent(fixes, hub.zones.all, start, min(end, time.time()), timeout, spaces)


@router.delete("/devices/{device}/history", dependencies=ERASER, status_code=204)
def erase_history(hub: TheHub, device: DeviceName) -> None:
    hub.erase_history(device)


@router.get("/history", dependencies=VIEWER, response_model=list[Fix])
def get_moment(hub: TheHub, at: Moment, of_type: OfType) -> JSONResponse:
    """The fix of each device that was not silent at that time."""
    return JSONResponse([fix.to_json() for fix in hub.history.at(at) if of_type(fix.device or "")])


@router.get("/history.csv", dependencies=LONG_READ, response_class=CsvStream, status_code=200)
def export_all_history(
    hub: TheHub,
    of_type: OfType,
    since: Limit = None,
    until: Limit = None,
    spreadsheet: ForSpreadsheet = False,
) -> CsvStream:
    """Device by device."""
    return _export(hub, list(filter(of_type, hub.history.devices())), _span(since, until), spreadsheet)


@router.delete("/history", dependencies=ERASER, status_code=204)
def erase_all_history(hub: TheHub) -> None:
    hub.erase_history(None)


@router.get("/zone-events", dependencies=VIEWER)
def list_zone_events(
    hub: TheHub,
    kind: Literal["room", "zone"] | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=1, lt=2**63, description="An event's id")] = None,
) -> list[StoredEvent]:
    """Entering and leaving, newest first."""
    return hub.event_log.latest(limit, kind, before)


def _export(hub: Hub, devices: list[str], span: tuple[float, float], spreadsheet: bool) -> CsvStream:
    batches = hub.history.records_of_each(devices, *span)
    # Only the page knows the reader's time zone, so it names the file, and a name here would override that.
    headers = {"Content-Disposition": "attachment"} if spreadsheet else attachment("history.csv")
    return CsvStream(as_csv(batches, hub.names.get, spreadsheet), headers=headers)


def _span(since: float | None, until: float | None) -> tuple[float, float]:
    return -math.inf if since is None else since, math.inf if until is None else until

"""The routes of Home Assistant's integration. Its packets come by the usual route."""

from fastapi import APIRouter

from edgeloc_hub.assistant.home import HomeNews
from edgeloc_hub.assistant.link import HomeReport
from edgeloc_hub.shapes import Name, Shape
from edgeloc_hub.surveying.visit import VisitRequest, VisitState
from edgeloc_hub.web.needs import OWNER, TheHub

router = APIRouter(prefix="/api/home-assistant", tags=["Home Assistant"], dependencies=OWNER)


class AreaVisit(Shape):
    device: Name
    area: str
    """Its id in Home Assistant."""


@router.put("")
def exchange_with_home(hub: TheHub, news: HomeNews) -> HomeReport:
    """Applies what has changed in the home since the last call, and gives the entities' states."""
    return hub.home.exchange(news)


@router.delete("", status_code=204)
def leave_home(hub: TheHub, instance: Name) -> None:
    """MQTT's discovery may then announce its devices again."""
    hub.home.leave(instance)


@router.get("/devices")
def list_online_devices(hub: TheHub) -> list[str]:
    """Those that the integration can offer entities for, however the hub hears them."""
    return sorted(device.name for device in hub.station.devices.snapshot() if device.online)


@router.post("/visits")
def visit_area(hub: TheHub, visit: AreaVisit) -> VisitState:
    """Starts a stay in the room that stands for an area."""
    request = VisitRequest(device=visit.device, **vars(hub.home.space_of(visit.area)))
    state = hub.surveyor.start(request, hub.degrees, hub.station.manifest)
    hub.teaching.note_correction(state.id)
    return state

"""The routes that FIND3's clients use. They cannot send a header, so their family is the secret."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Request, WebSocket, WebSocketDisconnect
from fastapi.responses import PlainTextResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from edgeloc_hub import find3
from edgeloc_hub.access.logins import Login
from edgeloc_hub.errors import ForbiddenError, HubError
from edgeloc_hub.web.guard import address_of
from edgeloc_hub.web.needs import STREAM_PAUSE_SECONDS, TheWeb, Web, raw_body
from edgeloc_hub.web.routes.scans import locate

router = APIRouter(tags=["FIND3"])

_NO_HEADER: dict[str, list[object]] = {"security": []}


@dataclass(frozen=True)
class Outcome:
    success: bool
    message: str


@router.post("/data", openapi_extra=raw_body("application/json") | _NO_HEADER)
async def send_record(request: Request, web: TheWeb) -> Outcome:
    """A scan. Its room counts only during a visit of the kind "follow"."""
    post, address = await _read_post(request, web), address_of(request)
    fix = await locate(web.hub, find3.record_of(post, web.hub.station.signal), address, reveal_track=True)
    web.receipts.add(find3.receipt_of(post, address, fix))
    return Outcome(True, "inserted data")


@router.post("/passive", openapi_extra=raw_body("application/json") | _NO_HEADER)
async def send_passive_record(request: Request, web: TheWeb) -> Outcome:
    """What a fixed receiver heard. Only named tags are kept."""
    post, manifest = await _read_post(request, web), web.hub.station.manifest
    packets = find3.packets_of(post, manifest.access_points if manifest else ())
    await run_in_threadpool(lambda: web.hub.submit_packets(list(packets)))
    return Outcome(True, "inserted data")


@router.get("/now", response_class=PlainTextResponse, openapi_extra=_NO_HEADER)
async def tell_time() -> str:
    """Unix milliseconds."""
    return str(int(time.time() * 1000))


@router.websocket("/ws")
async def follow_receipts(socket: WebSocket, web: TheWeb, family: str = "", device: str = "") -> None:
    """With the scan key, it tells only that scans sent from the same address have arrived."""
    device, address = device.strip().lower(), address_of(socket)
    try:
        login = _admit(socket, web, family)
        is_tag = login.role == "tag"
        if not device or (is_tag and device == find3.ALL_DEVICES):
            raise ForbiddenError("name one device")
        web.check_room_for_stream(holder := address if is_tag else login.id)
    except HubError:
        await socket.close()
        return
    position = web.receipts.count
    with web.streaming(holder), suppress(WebSocketDisconnect):
        await socket.accept()
        closed = asyncio.create_task(_ignore_until_closed(socket))
        try:
            while not closed.done() and web.may_go_on(login):
                receipts, position = web.receipts.after(position)
                for receipt in receipts or ():
                    is_wanted = device in (receipt.device, find3.ALL_DEVICES)
                    if is_wanted and not closed.done() and (receipt.address == address or not is_tag):
                        await socket.send_text(find3.frame(receipt, family, with_room=not is_tag))
                await asyncio.wait([closed], timeout=STREAM_PAUSE_SECONDS)
        finally:
            closed.cancel()


async def _read_post(request: Request, web: Web) -> find3.Post:
    post = find3.parse_post(await request.body())
    if _admit(request, web, post.family).role == "viewer":
        raise ForbiddenError("this login may only view; the family must be the hub's scan key")
    # Only now does the body count, so that a stranger cannot use up the share of a tag's address.
    await web.sent_body(request)
    return post


def _admit(connection: HTTPConnection, web: Web, family: str) -> Login:
    """A cookie never counts here, since any site's page may open a websocket."""
    if connection.headers.get("authorization", "").lower().startswith("bearer "):
        return web.door.identify(connection)
    return web.door.admit(family, address_of(connection))


async def _ignore_until_closed(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass

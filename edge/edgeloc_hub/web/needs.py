"""What routes depend on. Each is a coroutine, so that it takes no turn in the pool of threads."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias
from urllib.parse import unquote

from fastapi import Depends, Request
from starlette.requests import HTTPConnection

from edgeloc_hub.access.logins import Login
from edgeloc_hub.errors import ForbiddenError, TooManyError
from edgeloc_hub.feed import Feed
from edgeloc_hub.find3 import Receipt
from edgeloc_hub.hub import Hub
from edgeloc_hub.web.guard import Door
from edgeloc_hub.web.listening import Listening

MOST_STREAMS = 100
"""Of one login. With the scan key, from one address."""
STREAM_PAUSE_SECONDS = 0.05

_MOST_RECEIPTS = 1000


@dataclass
class Web:
    """What the routes share. Only the server's event loop changes it."""

    hub: Hub
    listening: Listening
    door: Door
    receipts: Feed[Receipt] = field(default_factory=lambda: Feed(_MOST_RECEIPTS))
    streams: Counter[str] = field(default_factory=Counter)

    def check_room_for_stream(self, holder: str) -> None:
        if self.streams[holder] >= MOST_STREAMS:
            raise TooManyError(f"a login may have {MOST_STREAMS} streams open; close some")

    @contextmanager
    def streaming(self, holder: str) -> Iterator[None]:
        self.streams[holder] += 1
        try:
            yield
        finally:
            self.streams -= Counter([holder])

    def may_go_on(self, login: Login) -> bool:
        return self.hub.logins.is_valid(login) and not self.hub.station.stopping.is_set()


async def _web(connection: HTTPConnection) -> Web:
    web: Web = connection.app.state.web
    return web


async def _hub(connection: HTTPConnection) -> Hub:
    return (await _web(connection)).hub


async def _login(request: Request) -> Login:
    login: Login = request.state.login
    return login


async def _device(device: str) -> str:
    return unquote(device)


def _only(*roles: str) -> Any:
    async def check_role(request: Request) -> None:
        role = request.state.login.role
        if role not in roles:
            raise ForbiddenError(
                "the scan key may only send scans; use the token"
                if role == "tag"
                else "this login may only view"
            )

    return Depends(check_role)


def raw_body(*media_types: str) -> dict[str, Any]:
    """Describes a body that the route reads itself."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in media_types}
    return {"requestBody": {"required": True, "content": content}}


def attachment(name: str) -> dict[str, str]:
    """``name`` is never a user's text."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


OWNER, VIEWER, SENDER = [_only("owner")], [_only("owner", "viewer")], [_only("owner", "tag")]

TheWeb: TypeAlias = Annotated[Web, Depends(_web)]
TheHub: TypeAlias = Annotated[Hub, Depends(_hub)]
TheLogin: TypeAlias = Annotated[Login, Depends(_login)]
DeviceName: TypeAlias = Annotated[str, Depends(_device)]

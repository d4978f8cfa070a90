"""The hub's two secrets."""

import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from edgeloc.files import write_atomically
from edgeloc.gateway.serve_settings import SCAN_KEY_VARIABLE, TOKEN_VARIABLE
from edgeloc_hub.errors import HubError
from edgeloc_hub.folder import PRIVATE_FILE, Folder

SHORTEST_TOKEN = 12
"""On the network. A right secret is never locked out, so only its length stops a guesser."""


@dataclass(frozen=True)
class Keys:
    token: str = field(repr=False)
    scan_key: str = field(repr=False)
    """In lower case, since FIND3's clients lower-case it."""
    token_source: str
    """Its file or its variable."""


def new_secret() -> str:
    """Hex digits survive FIND3's clients, which lower-case a family and rewrite "http" in it."""
    return secrets.token_hex(16)


def load_keys(folder: Folder) -> Keys:
    """From the environment, else from the folder, where the first start makes them."""
    token, scan_key = _load(folder.token, TOKEN_VARIABLE), _load(folder.scan_key, SCAN_KEY_VARIABLE).lower()
    if token.lower() == scan_key:
        raise HubError("the scan key sits on every tag, so it must differ from the token; change one of them")
    return Keys(token, scan_key, TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else str(folder.token))


def _load(path: Path, variable: str) -> str:
    if secret := os.environ.get(variable, "").strip():
        return _checked(secret, variable)
    if not path.exists():
        write_atomically(path, f"{new_secret()}\n".encode(), PRIVATE_FILE)
    return _checked(path.read_text("utf-8-sig", "replace").strip(), f"{path} (delete it to get a new one)")


def _checked(secret: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]([ -~]{0,254}[!-~])?", secret):
        raise HubError(f"{source} must hold one line of 1 to 256 ASCII characters, such as {new_secret()}")
    return secret

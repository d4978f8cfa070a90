"""Copies of the last two models that worked, to start from and to go back to."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from edgeloc.errors import ModelError
from edgeloc.files import write_atomically
from edgeloc.model.file import DEFAULT_PATHS, find_model, read_model
from edgeloc.model.manifest import Manifest

STATE_VARIABLE = "EDGELOC_STATE"
SERVICE_STATE = Path("/var/lib/edgeloc-state")
"""What the installed service sets that variable to. It cannot write beside its model."""


def state_folder() -> Path:
    if chosen := os.environ.get(STATE_VARIABLE):
        return Path(chosen)
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "edgeloc")


class ModelCopies:
    """Each model path has a folder of its own, so that one site's model never stands in for another's."""

    def __init__(self, state: Path, model: Path) -> None:
        # The file itself may be a link that is pointed at each new model, so only its folder is resolved.
        digest = hashlib.sha256(os.fsencode(model.parent.resolve() / model.name)).hexdigest()
        self.folder = state / f"model-{digest[:16]}"
        self._latest, self._previous = self.folder / "latest.edgeloc", self.folder / "previous.edgeloc"

    def newest_first(self) -> list[Path]:
        return [path for path in (self._latest, self._previous) if os.path.isfile(path)]

    def previous_manifest(self) -> Manifest | None:
        return _manifest_of(self._previous)

    def keep(self, content: bytes) -> bool:
        """False, with nothing written, if it is the latest already. A failure leaves the copies whole."""
        if self._latest.exists() and self._latest.read_bytes() == content:
            return False
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        incoming = self.folder / "incoming.edgeloc"
        write_atomically(incoming, content)
        if _manifest_of(self._latest):  # a damaged copy must not push out a good one
            self._latest.replace(self._previous)
        incoming.replace(self._latest)
        _sync_folder(self.folder)
        return True


@dataclass(frozen=True)
class Rollback:
    model_id: str
    """Of the model that the file now holds."""
    set_aside: Path | None
    """Where the replaced model went, if no copy of it had been kept."""


def find_watched(chosen: Path | None, service_state: Path) -> Path:
    """As ``find_model``, but the service's model comes before the one that was just copied to this folder."""
    installed = DEFAULT_PATHS[-1]
    return (
        installed
        if not chosen and ModelCopies(service_state, installed).newest_first()
        else find_model(chosen)
    )


def roll_back(model: Path, states: list[Path]) -> Rollback:
    """Writes over the model file the newest copy that differs from it, from the first state that has one."""
    content = model.read_bytes() if model.exists() else None
    for state in states:
        copies = {path: path.read_bytes() for path in ModelCopies(state, model).newest_first()}
        for path, copy in copies.items():
            if copy != content and (manifest := _manifest_of(path)):
                set_aside = None
                if model.is_symlink():
                    model.unlink()  # writing through it would destroy the model that it points at
                elif content and content not in copies.values() and _manifest_of(model):
                    names = (model.with_name(f"{model.name}.replaced{n or ''}") for n in count())
                    write_atomically(set_aside := next(name for name in names if not name.exists()), content)
                # The service reads its model as another user, so a file that was gone must be readable.
                write_atomically(model, copy, None if model.exists() else 0o644)
                _sync_folder(model.resolve().parent)
                return Rollback(manifest.model_id, set_aside)
    raise ModelError(
        f"{model}: no earlier model was kept. `watch` keeps the last two that it used; "
        "for the installed service, run this with sudo"
    )


def _manifest_of(path: Path) -> Manifest | None:
    with suppress(ModelError):
        return read_model(path).manifest
    return None


def _sync_folder(folder: Path) -> None:
    """Makes a rename outlast a power cut, on systems where a folder can be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

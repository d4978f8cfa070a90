"""The shelf of models. The one in use is a copy, so that any earlier one can be put back."""

import hashlib
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edgeloc.errors import ModelError
from edgeloc.files import write_atomically
from edgeloc.gateway.reloading import load_proven
from edgeloc.model.file import read_model
from edgeloc_hub.errors import ConflictError, NotFoundError

MAX_MODELS = 100


@dataclass(frozen=True)
class StoredModel:
    """``id`` comes from the file's bytes. ``card`` is what ``edgeloc inspect`` shows."""

    id: str
    in_use: bool
    created: float
    bytes: int
    model_id: str
    method: str
    access_points: int
    unit: str | None
    degrees: bool
    card: dict[str, Any]


class Models:
    def __init__(self, folder: Path, in_use: Path) -> None:
        self._folder, self._in_use, self._lock = folder, in_use, threading.RLock()
        self._described: dict[tuple[object, ...], StoredModel | None] = {}

    def all(self) -> list[StoredModel]:
        """Newest first. A model that someone copied over the one in use is listed too."""
        with self._lock:
            used = self._describe(self._in_use)
            models = {model.id: model for model in (used, *self._shelved().values()) if model}
            listed = [replace(model, in_use=bool(used and used.id == model.id)) for model in models.values()]
            return sorted(listed, key=lambda model: -model.created)

    def get(self, model_id: str) -> StoredModel:
        if model := next((model for model in self.all() if model.id == model_id), None):
            return model
        raise NotFoundError("there is no such model")

    def path(self, model_id: str) -> Path:
        with self._lock:
            self.get(model_id)
            shelved = (path for path, model in self._shelved().items() if model.id == model_id)
            return next(shelved, self._in_use)

    def check_room(self) -> None:
        if len(self.all()) >= MAX_MODELS:
            raise ConflictError(f"the hub holds {MAX_MODELS} models, which is the limit; delete some")

    def add(self, draft: Path) -> StoredModel:
        """Moves a file from the same disk onto the shelf, once it has proved that it works."""
        with self._lock:
            try:
                load_proven(draft)
            except ModelError as error:
                raise ModelError(str(error).removeprefix(f"{draft}: ")) from error
            model_id = _identify(draft)
            draft.replace(self._folder / f"{model_id}.edgeloc")
            return self.get(model_id)

    def use(self, model_id: str) -> None:
        with self._lock:
            source, old = self.path(model_id), self._describe(self._in_use)
            if old and old.id == model_id:
                return
            if old and self.path(old.id) == self._in_use:
                kept = self._folder / f"{old.id}.edgeloc"
                write_atomically(kept, self._in_use.read_bytes())
                os.utime(kept, (old.created, old.created))
            write_atomically(self._in_use, source.read_bytes())

    def remove(self, model_id: str) -> None:
        with self._lock:
            if self.get(model_id).in_use:
                raise ConflictError("that model is in use; put another to use first")
            self.path(model_id).unlink()

    def _shelved(self) -> dict[Path, StoredModel]:
        return {path: model for path in self._folder.glob("*.edgeloc") if (model := self._describe(path))}

    def _describe(self, path: Path) -> StoredModel | None:
        """None for a file that is missing, or no model."""
        if not path.is_file():
            return None
        status = path.stat()
        stamp = (path, status.st_ino, status.st_size, status.st_ctime_ns)
        if stamp not in self._described:
            self._described[stamp] = None
            with suppress(ModelError):
                manifest = read_model(path).manifest
                self._described[stamp] = StoredModel(
                    id=_identify(path),
                    in_use=False,
                    created=status.st_mtime,
                    bytes=status.st_size,
                    model_id=manifest.model_id,
                    method=manifest.method,
                    access_points=len(manifest.access_points),
                    unit=manifest.unit,
                    degrees=manifest.frame.degrees,
                    card=manifest.card,
                )
        return self._described[stamp]


def _identify(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]

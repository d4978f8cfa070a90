"""The model in use, which a new file replaces once it has proved that it works."""

import json
import logging
from contextlib import suppress
from pathlib import Path

from edgeloc.errors import ModelError
from edgeloc.gateway.model_copies import STATE_VARIABLE, ModelCopies
from edgeloc.locator import Locator
from edgeloc.model.file import read_model
from edgeloc.model.manifest import Manifest
from edgeloc.model.runtime import LOOP, Graph
from edgeloc.scan import MAX_READINGS, Scan

_log = logging.getLogger(__name__)

_PROBES = 32
_LEAST_SHARED = 0.1
"""The share of the smaller model's access points below which two models seem to be of different sites."""


class WatchedModel:
    """``state`` is the folder in which to keep copies of the models that worked, if any are to be kept.

    Raises ModelError if neither the file nor a copy works. With ``optional``, it waits for one instead.
    """

    def __init__(self, path: Path, state: Path | None = None, *, optional: bool = False) -> None:
        self.path = path
        self.locator: Locator | None = None
        self._copies = ModelCopies(state, path) if state else None
        self._tried: tuple[int, ...] | None = None
        self._refusal: str | None = None
        try:
            self.load()
        except ModelError as error:
            if self._fall_back(error):
                return
            if not optional:
                raise
            self._refusal = str(error) if path.exists() else None

    def load(self) -> None:
        """Switch to the file. If it is refused, raise ModelError and keep the model in use."""
        self._tried, self._refusal = self._stamp(), None
        locator, old = load_proven(self.path), self.locator.manifest if self.locator else None
        if old and locator.manifest.signal != old.signal:
            raise ModelError(f"{self.path}: it takes {locator.manifest.signal} scans, not {old.signal}")
        self.locator = locator
        is_new = self._keep_copy()
        if old:
            _log.info("switched to the model %s", locator.manifest.model_id)
        elif is_new and self._copies:
            old = self._copies.previous_manifest()
        if old:
            _warn_if_foreign(locator.manifest, old)

    def refresh(self) -> bool:
        """Switch to a changed file, and say whether that happened. Call it about once a second."""
        if self._stamp() == self._tried:
            # A file is only reported as bad once it has stopped changing, so a slow copy makes no noise.
            if self._refusal and self.locator:
                _log.warning("keeping the model %s: %s", self.locator.manifest.model_id, self._refusal)
            elif self._refusal:
                _log.warning("waiting for a model that works: %s", self._refusal)
            self._refusal = None
            return False
        try:
            self.load()
        except (ModelError, MemoryError) as error:
            self._refusal = str(error) or "there is not enough memory for the new one"
            return False
        return True

    def _fall_back(self, error: ModelError) -> bool:
        for copy in self._copies.newest_first() if self._copies else ():
            with suppress(ModelError):
                self.locator = load_proven(copy)
                _log.warning(
                    "starting from the last model that worked, %s, until the file is mended: %s",
                    *(self.locator.manifest.model_id, error),
                )
                return True
        return False

    def _keep_copy(self) -> bool:
        """Whether the model was not yet the newest copy, and now is."""
        if not self._copies:
            return False
        try:
            content = self.path.read_bytes()
            # If the file has changed again, these are not the bytes that were proved.
            return self._stamp() == self._tried and self._copies.keep(content)
        except OSError as error:
            _log.warning(
                "no copy of the model was kept in %s (%s), so a restart needs the file whole; "
                "%s names the folder",
                *(self._copies.folder, error.strerror or error, STATE_VARIABLE),
            )
            return False

    def _stamp(self) -> tuple[int, ...] | None:
        """Includes the inode's change time, which reveals new permissions and a copy with an old date."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _warn_if_foreign(new: Manifest, old: Manifest) -> None:
    shared = len(set(new.access_points) & set(old.access_points))
    if shared < _LEAST_SHARED * min(len(new.access_points), len(old.access_points)):
        _log.warning(
            "the model %s shares only %d of its %d access points with the one before, %s. "
            "If it is for another site, go back with `edgeloc rollback`",
            *(new.model_id, shared, len(new.access_points), old.model_id),
        )


def load_proven(path: Path) -> Locator:
    """Tries every graph now. A locator loads them on demand, when the old model would already be gone."""
    model = read_model(path)
    try:
        for name in model.graphs:
            if not name.endswith(LOOP):  # Live scans never need one.
                Graph(model.graphs[name])
        # The trial uses a separate locator, so that the one in use still loads only what it needs.
        _probe(Locator(model))
        return Locator(model)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


def _probe(locator: Locator) -> None:
    """Locate made-up scans that between them hold every access point."""
    names = locator.manifest.access_points
    size = min(len(names) // _PROBES + 1, MAX_READINGS)
    try:
        for start in range(0, len(names), size):
            fix = locator.locate(Scan(dict.fromkeys(names[start : start + size], -60.0)), guess=True)
            json.dumps(fix.to_json(), allow_nan=False)
    except (ModelError, MemoryError):
        raise
    except Exception as error:  # whatever the cause, the model in use must stay in use
        raise ModelError(f"a trial scan could not be located ({error!r:.100})") from error

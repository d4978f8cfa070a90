"""The model in use, which a new file replaces once it has proved that it works."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edgeloc.errors import ModelError
from edgeloc.files import stamp
from edgeloc.gateway.model_store import ModelStore, digest
from edgeloc.locator import Locator
from edgeloc.model.file import Model, read_model_bytes, unpack_model
from edgeloc.model.manifest import Manifest
from edgeloc.model.runtime import BATCH, Graph
from edgeloc.scan import MAX_READINGS, Scan

_log = logging.getLogger(__name__)

_PROBES = 32
_LEAST_SHARED = 0.1
"""The share of the smaller model's access points below which two models seem to be of different sites."""


class WatchedModel:
    """A store keeps copies of the models that worked, which a bare path does not.

    Raises ModelError if neither the file nor a copy works. With ``optional``, it waits for one instead.
    ``relabel`` gets each model's manifest and digest, and may give its rooms other names.
    """

    def __init__(
        self,
        source: ModelStore | Path,
        *,
        optional: bool = False,
        relabel: Callable[[Manifest, str], Manifest] = lambda manifest, _: manifest,
    ) -> None:
        self.relabel = relabel
        self.path = source if isinstance(source, Path) else source.path
        self.locator: Locator | None = None
        self.digest: str | None = None
        """The digest of the bytes of the model in use."""
        self.problem: str | None = None
        """Why the file is not the model in use."""
        self._store = source if isinstance(source, ModelStore) else None
        self._tried: tuple[int, ...] | None = None
        self._proven: str | None = None
        self._is_reported = True
        try:
            self.load()
        except ModelError as error:
            if self._fall_back(error):
                self.problem = str(error)
            elif not optional:
                raise
            elif self.path.exists():
                self.problem, self._is_reported = str(error), False

    def load(self) -> None:
        """Switch to the file. If it is refused, raise ModelError and keep the model in use."""
        self._tried = stamp(self.path)
        content = read_model_bytes(self.path)
        locator = self.prove(content, self.path)
        old = self.locator.manifest if self.locator else None
        is_new = self._record_use(content)
        self.locator, self.digest, self.problem = locator, digest(content), None
        if old:
            _log.info("switched to the model %s", locator.manifest.model_id)
        elif is_new and self._store:
            old = self._store.previous_manifest()
        if old:
            _warn_if_foreign(locator.manifest, old)

    def prove(self, content: bytes, name: object) -> Locator:
        """Raises ModelError unless that model could take over. The message begins with ``name``."""
        locator = self.try_out(content, name)
        signal = locator.manifest.signal
        if self.locator and signal != self.locator.manifest.signal:
            raise ModelError(f"{name}: it takes {signal} scans, not {self.locator.manifest.signal}")
        return locator

    def try_out(self, content: bytes, name: object) -> Locator:
        """Raises ModelError unless that model works. The latest that did is not tried again."""
        if (model_id := digest(content)) == self._proven:
            return Locator(self.unpack(content))
        locator = prove(content, name, self.unpack)
        self._proven = model_id
        return locator

    def unpack(self, content: bytes) -> Model:
        """A model as it would be in use."""
        model = unpack_model(content)
        return replace(model, manifest=self.relabel(model.manifest, digest(content)))

    def refresh(self) -> bool:
        """Switch to a changed file, and say whether that happened. Call it about once a second."""
        if stamp(self.path) == self._tried:
            # A file is only reported as bad once it has stopped changing, so a slow copy makes no noise.
            if self.problem and not self._is_reported:
                kept = f"keeping the model {self.locator.manifest.model_id}" if self.locator else None
                _log.warning("%s: %s", kept or "waiting for a model that works", self.problem)
            self._is_reported = True
            return False
        try:
            self.load()
        except (ModelError, MemoryError) as error:
            self.problem = str(error) or "there is not enough memory for the new one"
            self._is_reported = False
            return False
        return True

    def _fall_back(self, error: ModelError) -> bool:
        for copy in self._store.worked() if self._store else ():
            with suppress(ModelError):
                content = read_model_bytes(copy)
                self.locator, self.digest = prove(content, copy, self.unpack), digest(content)
                _log.warning(
                    "starting from the last model that worked, %s, until the file is mended: %s",
                    *(self.locator.manifest.model_id, error),
                )
                return True
        return False

    def _record_use(self, content: bytes) -> bool:
        """Whether the model was not yet the store's latest, and now is."""
        if not self._store:
            return False
        try:
            return self._store.record_use(content, self.path.stat().st_mtime)
        except OSError as error:
            _log.warning(
                "no copy of the model was kept in %s (%s), so a restart needs the file whole",
                *(self._store.folder, error.strerror or error),
            )
            return False


def _warn_if_foreign(new: Manifest, old: Manifest) -> None:
    shared = len(set(new.access_points) & set(old.access_points))
    if shared < _LEAST_SHARED * min(len(new.access_points), len(old.access_points)):
        _log.warning(
            "the model %s shares only %d of its %d access points with the one before, %s. "
            "If it is for another site, go back with `edgeloc rollback`",
            *(new.model_id, shared, len(new.access_points), old.model_id),
        )


def load_proven(path: Path) -> Locator:
    return prove(read_model_bytes(path), path)


def prove(content: bytes, name: object, unpack: Callable[[bytes], Model] = unpack_model) -> Locator:
    """Tries every graph now. A locator opens them on demand, when the old model would already be gone."""
    try:
        model = unpack(content)
        # The trial uses a separate locator, so that the one in use still opens only what it needs.
        _probe(trial := Locator(model))
        for graph in model.graphs.keys() - trial.graphs.keys():
            if not graph.endswith(BATCH):  # If a batch fails, it is located scan by scan.
                Graph(model.graphs[graph])
        return Locator(model)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from error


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

"""Keeps the model up with what the owner says: where the anchors are, and where a device really was.

It compares what there is with what the latest model was made from. So several changes make one training,
and a restart at any moment loses none.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from edgeloc.errors import EdgelocError
from edgeloc.files import stamp
from edgeloc.gateway.model_store import digest
from edgeloc.model.file import read_model
from edgeloc_hub.anchors.store import Anchors
from edgeloc_hub.notes import read_note, write_note
from edgeloc_hub.settings import StoredSettings
from edgeloc_hub.surveying.surveyor import Surveyor
from edgeloc_hub.training.corrections import overruled
from edgeloc_hub.training.learning import Learning, wait_after
from edgeloc_hub.training.trainer import TrainingResult

_log = logging.getLogger(__name__)

_MOST_KEPT = 3
"""Of the models that were trained here unasked. The older ones are deleted, or they would fill the list."""
_MOST_CORRECTIONS = 500


@dataclass(frozen=True)
class Sources:
    """Digests of what a model is made from."""

    anchors: str | None = None
    """With the drawn rooms and the unit. None for a site that has too few."""
    survey: str | None = None


@dataclass(frozen=True)
class RefusedModel:
    model: str
    objection: str
    against: str | None
    """The id of the model that stayed in use."""


@dataclass(frozen=True)
class Taught:
    sources: Sources = Sources()
    """Those of the latest training that ran to its end."""
    is_asked: bool = False
    """A correction waits to be learned. Without one, a site that has no anchors is trained by its owner."""
    refused: RefusedModel | None = None
    made: tuple[str, ...] = ()
    """The ids of the models that were trained here and are still kept, oldest first."""
    rounds: int = 0
    """Trainings since the owner's last change, with the one that it caused."""
    tried: float = 0.0
    """The seconds that the hub had watched at the latest of them."""
    corrections: tuple[str, ...] = ()
    """The ids of the latest visits that were corrections, oldest first."""
    settled: int = 0
    """How many of those have been compared with the earlier ones."""
    overruled: int = 0
    """How many earlier corrections the latest one dropped."""


@dataclass(frozen=True)
class _Try:
    sources: Sources
    before: str | None
    """The id of the model that was in use."""
    started: float | None = None
    """Tells its training from the owner's. None if it could not start."""
    failure: str | None = None


_FILE = TypeAdapter(Taught)


@dataclass
class Teaching:
    """``Mender`` calls ``step``, from one thread."""

    path: Path
    learning: Learning
    anchors: Anchors
    surveyor: Surveyor
    settings: StoredSettings
    changed: Callable[[], None]

    def __post_init__(self) -> None:
        self._lock, self._state = threading.RLock(), read_note(self.path, _FILE, Taught())
        self._try: _Try | None = None
        """The latest try that has not succeeded. It is not stored, so a restart tries again."""

    @property
    def trouble(self) -> str | None:
        """Why the model in use lacks the owner's latest change."""
        if last := self._try:
            return last.failure if last.before == self.learning.in_use.digest else None
        refused = self.refused
        return f"the new one was not put to use, since {refused.objection}" if refused else None

    @property
    def refused(self) -> RefusedModel | None:
        """Until the owner chooses a model."""
        refused = self._state.refused
        return refused if refused and refused.against == self.learning.in_use.digest else None

    @property
    def overruled(self) -> int:
        return self._state.overruled

    def is_pending(self) -> bool:
        """Whether a change of the owner's is being learned, or is about to be."""
        sources, last = self._sources(), self._try
        has_failed = last is not None and last.failure is not None and last.sources == sources
        return self._is_new(sources) and not (has_failed or self.anchors.problem)

    def ask(self) -> None:
        """Has a correction learned once its visit has ended, even on a site without anchors."""
        self._update(is_asked=True, overruled=0)

    def note_correction(self, visit: str) -> None:
        """Once it has ended, it drops the earlier ones that gave its spot other labels."""
        with self._lock:
            self._update(corrections=tuple(dict.fromkeys((*self._state.corrections, visit))))

    def note_undoing(self) -> None:
        """A model that learned a visit unasked must also unlearn it."""
        if self.learning.in_use.digest in self._state.made:
            self.ask()

    def try_again(self) -> None:
        if self._try and self._try.failure:
            self._set_try(None)

    def step(self) -> None:
        recent = self.learning.recent
        self.learning.moves.follow(recent.watched if recent.is_kept else 0.0)
        self._settle_corrections()
        sources, runner = self._sources(), self.learning.runner
        if self.surveyor.is_busy:  # A visit is learned once it has ended.
            sources = replace(sources, survey=(self._try or self._state).sources.survey)
        if (last := self._try) and last.sources != sources:
            if runner.training.state == "running" and runner.training.started == last.started:
                runner.cancel()
            self._set_try(None)
        # After a bad edit of their file, the anchors may be missing.
        if (training := runner.training).state == "running" or self.anchors.problem:
            return
        if (last := self._try) and not last.failure:
            cause = training.error if training.started == last.started else None
            failure = replace(last, failure=cause or "training was cancelled")
            self._set_try(failure if self._is_new(sources) else None)
        if self._is_new(sources):
            if self._try is None:
                self._start(sources, rounds=0)
            elif self._is_due():
                self._start(sources, self._state.rounds)
        elif sources.anchors and self.settings.now.self_mending and self._is_due() and self._may_learn():
            self._start(sources, self._state.rounds)

    def _settle_corrections(self) -> None:
        visits, settled = self._state.corrections, self._state.settled
        if settled < len(visits) and not self.surveyor.is_busy:
            learning = self.learning
            dropped = overruled(learning.survey.logbook, visits, settled, learning.moves.metres_between)
            for visit in dropped:
                _log.info("dropped the correction %s, since a later one gave its spot other labels", visit)
                self.surveyor.undo(visit)
            with self._lock:
                old = max(len(visits) - _MOST_CORRECTIONS, 0)
                kept = self._state.corrections[old:]
                self._update(corrections=kept, settled=len(visits) - old, overruled=len(dropped))
            if dropped:
                self.changed()

    def _sources(self) -> Sources:
        if files := self.learning.anchor_files():
            anchors = digest(repr((files, self.settings.now.unit)).encode())
            return Sources(anchors, self._survey_digest())
        return Sources(None, self._survey_digest() if self._state.is_asked else self._state.sources.survey)

    def _survey_digest(self) -> str | None:
        path = self.learning.survey.logbook.path
        return _digest_of(path, seen) if (seen := stamp(path)) else None

    def _is_new(self, sources: Sources) -> bool:
        """With neither anchors nor a survey left, the model in use stays."""
        return sources != self._state.sources and bool(sources.anchors or self.learning.survey.records())

    def _is_due(self) -> bool:
        if not self.learning.recent.is_kept:
            return False
        # A power cut or an erasure sets the sample's clock back.
        self._update(tried=min(self._state.tried, watched := self.learning.recent.watched))
        return watched - self._state.tried >= wait_after(max(self._state.rounds, 1))

    def _may_learn(self) -> bool:
        """Not once the owner has gone back to an earlier model, or has chosen one from elsewhere."""
        if not self.surveyor.holdout.is_empty:  # An acceptance test should be of one model.
            return False
        refused = self.refused and self.refused.model
        newest = next((model for model in self.learning.models.all() if model.id != refused), None)
        # A change that is taken back gives the earlier model again, with its earlier date.
        is_latest = bool(newest and newest.in_use) or self.learning.in_use.digest in self._state.made[-1:]
        return is_latest and self.learning.is_anchored()

    def _start(self, sources: Sources, rounds: int) -> None:
        recent, is_new = self.learning.recent, self._is_new(sources)
        self._update(rounds=rounds + 1, tried=recent.watched if recent.is_kept else 0.0)
        before = self.learning.in_use.digest
        finish = partial(self._finish, sources, before, is_new)
        with self._lock:
            try:
                self._set_try(_Try(sources, before, self.learning.start(finish).started))
            except (EdgelocError, OSError) as error:
                self._set_try(_Try(sources, before, failure=str(error)) if is_new else None)

    def _finish(self, sources: Sources, before: str | None, is_new: bool, draft: Path) -> TrainingResult:
        """What was learned from recent scans alone is dropped without a word, unless it takes over."""
        learning, result = self.learning, TrainingResult(None)
        if is_new:
            objection = learning.objection(draft, is_asked=True)
            if not objection and learning.in_use.digest != before:
                objection = "another model was chosen meanwhile"
            result = self._keep(draft, objection)
            refused = (
                RefusedModel(str(result.model), objection, learning.in_use.digest) if objection else None
            )
            # A correction that was begun meanwhile still waits.
            is_asked = self._state.is_asked and (
                self.surveyor.is_busy or sources.survey != self._survey_digest()
            )
            self._update(sources=sources, refused=refused, is_asked=is_asked)
        elif _has_learned(draft) and not learning.objection(draft) and learning.in_use.digest == before:
            result = self._keep(draft, None)
        self._set_try(None)
        return result

    def _keep(self, draft: Path, objection: str | None) -> TrainingResult:
        model = self.learning.add(draft).id
        if not objection and model != self.learning.in_use.digest:
            self.learning.use(model)
        made = [*(one for one in self._state.made if one != model), model]
        old = [one for one in made[:-_MOST_KEPT] if one != self.learning.in_use.digest]
        for one in old:
            with suppress(EdgelocError):  # The owner may have deleted it.
                self.learning.models.remove(one)
        self._update(made=tuple(one for one in made if one not in old))
        return TrainingResult(model, objection)

    def _set_try(self, latest: _Try | None) -> None:
        with self._lock:
            self._try = latest
        if latest and latest.failure:
            _log.warning("the model lacks the latest change: %s", latest.failure)
        self.changed()

    def _update(self, **changes: object) -> None:
        with self._lock:
            if (state := replace(self._state, **changes)) != self._state:  # type: ignore[arg-type]
                self._state = state
                write_note(self.path, _FILE, state)


def _has_learned(model: Path) -> bool:
    """Whether training kept what it fitted to the recent scans."""
    anchors = read_model(model).manifest.card.get("anchors", {})
    return bool((anchors.get("learning") or {}).get("kept"))


@lru_cache(maxsize=4)
def _digest_of(path: Path, _stamp: object) -> str:
    """The stamp makes a changed file miss the cache."""
    return digest(path.read_bytes())

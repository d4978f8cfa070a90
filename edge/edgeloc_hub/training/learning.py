"""The hub's one kind of training: from all that it knows, and checked before the result takes over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

from edgeloc.formats.records import Record, ScanLabels
from edgeloc.gateway.model_store import digest
from edgeloc.gateway.reloading import WatchedModel
from edgeloc.gateway.sample import DAY
from edgeloc.locator import Locator
from edgeloc.packets.joining import join
from edgeloc.surveying.logbook import parse_lines
from edgeloc.surveying.packet_records import PacketRecord
from edgeloc.words import counted
from edgeloc_hub.anchors.layout import AnchorFiles
from edgeloc_hub.anchors.moves import AnchorMoves
from edgeloc_hub.recent import RecentScans
from edgeloc_hub.site.room_names import RoomNames
from edgeloc_hub.surveying.file import SurveyFile
from edgeloc_hub.training.lineage import Lineage, SurveyChange
from edgeloc_hub.training.models import Models, StoredModel
from edgeloc_hub.training.takeover import SCANS, Rating, TakeoverCheck
from edgeloc_hub.training.trainer import Training, TrainingJob, TrainingResult, TrainingRunner

_MOST_RATED = 8
_LATEST_LINES = 20_000
"""A survey of packets takes many lines for each scan."""
_FEWEST_TO_JUDGE = 100
"""On fewer labelled scans, two models from anchors differ by chance by more than the check allows."""
_FIRST_WAIT_SECONDS = 600
_LONGEST_WAIT_SECONDS = 4 * DAY


def wait_after(tries: int) -> float:
    """How many seconds of further scans an unasked training waits for. It doubles with each try."""
    return float(min(_FIRST_WAIT_SECONDS * 2 ** (tries - 1), _LONGEST_WAIT_SECONDS))


@dataclass(frozen=True)
class RatedModel:
    """``objection`` says why it is worse than the model in use."""

    id: str
    rating: Rating
    objection: str | None


@dataclass(frozen=True)
class Learning:
    survey: SurveyFile
    recent: RecentScans
    runner: TrainingRunner
    models: Models
    in_use: WatchedModel
    lineage: Lineage
    room_names: RoomNames
    moves: AnchorMoves
    anchor_files: Callable[[], AnchorFiles | None]
    unit: Callable[[], str | None]
    add: Callable[[Path], StoredModel]
    use: Callable[[str], StoredModel]

    def train(self, use: bool | None) -> Training:
        """For the owner, who may still choose a model that fails the check, so it is kept."""

        def finish(draft: Path) -> TrainingResult:
            model, objection = self.add(draft), self.objection(draft, is_asked=True)
            if not objection and (use or (use is None and self.in_use.locator is None)):
                self.use(model.id)
            return TrainingResult(model.id, objection)

        return self.start(finish)

    def start(self, finish: Callable[[Path], TrainingResult]) -> Training:
        self.models.check_room()
        # After a power cut, a sample that is older than the model would show the site as changed again.
        self.recent.save()
        recent = self.recent.content(self.moves.since) if self.recent.is_kept else None
        renamings, surveyed = len(self.room_names.renamings), self.survey.records()

        def finish_and_note(draft: Path) -> TrainingResult:
            if self.room_names.renamings:  # Some may have come while it trained.
                self.room_names.note(digest(draft.read_bytes()), renamings)
            result = finish(draft)
            if result.model:
                self.lineage.note(result.model, surveyed, {model.id for model in self.models.all()})
            return result

        anchors = self.anchor_files()
        survey = self.survey.content() if surveyed or not anchors else None
        return self.runner.start(TrainingJob(survey, anchors, recent or None, self.unit(), finish_and_note))

    def is_anchored(self) -> bool:
        """Whether this hub made the model in use from its anchors. A whole survey needs none of them."""
        locator = self.in_use.locator
        return bool(locator and "anchors" in locator.manifest.card and self.lineage.knows(self.in_use.digest))

    def survey_change(self) -> SurveyChange:
        """Since the model in use was trained."""
        model = next((model for model in self.models.all() if model.in_use), None)
        return self.lineage.change_since(model, self.survey.records()) if model else SurveyChange(0, 0)

    def objection(self, draft: Path, must_be_well: bool = False, is_asked: bool = False) -> str | None:
        """Why the model in that file must not take over without the owner's choice. None if it may.

        With ``is_asked``, it follows a change of the owner's, who may mean a room of anchors to go.
        """
        if self.in_use.locator is None:
            return None
        locator = self.in_use.try_out(draft.read_bytes(), draft)
        new, old = locator.manifest.card, self.in_use.locator.manifest.card
        follows_anchors = is_asked and self.is_anchored() and self.anchor_files() is not None
        is_untested = follows_anchors and old["anchors"]["estimated"] and old["scans"] < _FEWEST_TO_JUDGE
        if is_untested or (check := self._check()) is None:
            return None
        # A survey that the hub does not hold gives the check no labelled scans to judge by.
        is_foreign = "anchors" in new and not self.lineage.knows(self.in_use.digest)
        if is_foreign and new["scans"] < old.get("scans", 0):
            return (
                f"it has {counted(new['scans'], 'surveyed scan')}, and the model in use has {old['scans']:,}"
            )
        if is_foreign and new["anchors"]["estimated"] and not old.get("anchors", {}).get("estimated"):
            return "its figures are estimates, and the model in use was measured on a survey"
        rating = check.rate(locator)
        if follows_anchors:
            return check.loss_of_accuracy(rating)
        is_unwell = must_be_well and rating.is_outdated
        return check.objection(locator.manifest, rating) or (
            "the site differs from it too" if is_unwell else None
        )

    def ratings(self) -> list[RatedModel]:
        """Of the model in use and the newest others, all on the same scans."""
        if (check := self._check()) is None:
            return []
        rated = []
        for model in sorted(self.models.all(), key=lambda model: not model.in_use)[:_MOST_RATED]:
            if model.in_use:
                rated.append(RatedModel(model.id, check.standard, None))
                continue
            locator = Locator(self.in_use.unpack(self.models.path(model.id).read_bytes()))
            if locator.manifest.signal == check.signal:
                rating = check.rate(locator)
                rated.append(RatedModel(model.id, rating, check.objection(locator.manifest, rating)))
        return rated

    def _check(self) -> TakeoverCheck | None:
        if (locator := self.in_use.locator) is None:
            return None
        recent = self.recent.latest(SCANS) if self.recent.is_kept else []
        backwards = _labelled_backwards(self.survey)
        return TakeoverCheck(locator, recent, list(islice(backwards, SCANS))[::-1], backwards)


def _labelled_backwards(survey: SurveyFile) -> Iterator[Record]:
    """From the end of the survey, where the corrections are. Its packets are joined into scans."""
    for place, group in groupby(parse_lines(reversed(survey.logbook.lines()[-_LATEST_LINES:])), _place_of):
        records = list(group)[::-1] if place else []
        labelled = [record for record in records if not isinstance(record, PacketRecord)]
        if packets := [record.item for record in records if isinstance(record, PacketRecord)]:
            labelled += [Record(scan, place) for scan in join(packets)]
        yield from reversed(labelled)


def _place_of(record: Record) -> ScanLabels:
    """Each packet of a walk has a point of its own, so a scan of them has none."""
    return record.place if record.walk is None else replace(record.place, x=None, y=None)

"""From a survey to a calibrated model, by any method."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from edgeloc.arrays import Mask
from edgeloc.errors import SurveyError
from edgeloc.model import missing
from edgeloc.model.familiarity import GRAPH
from edgeloc.model.file import Model, pack_model
from edgeloc.model.manifest import Manifest
from edgeloc.scan import KnownIds, Scan
from edgeloc.site import Frame
from edgeloc.words import listed
from edgeloc_train.advice import Advice, Option
from edgeloc_train.anchors import AnchorList
from edgeloc_train.anchors.ground import Ground
from edgeloc_train.anchors.site import AnchoredSite
from edgeloc_train.methods import trainer_class
from edgeloc_train.methods.base import Fitted, Novelty, Trainer
from edgeloc_train.methods.options import Options, Progress, silent
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.completion import complete_labels
from edgeloc_train.survey.ids import notes_on_ids
from edgeloc_train.survey.missing import fill_missing, has_receivers, may_miss_readings
from edgeloc_train.survey.places import find_places
from edgeloc_train.survey.preparation import Prepared, prepare, useful_access_points
from edgeloc_train.survey.sketch import sketch_survey
from edgeloc_train.training.answers import answer
from edgeloc_train.training.baseline import build_baseline, estimate_baseline
from edgeloc_train.training.calibration import calibrate, with_faint_level
from edgeloc_train.training.card import with_anchors, write_card
from edgeloc_train.training.familiarity import familiarity_graph, filling_graph
from edgeloc_train.training.trained import TrainedModel
from edgeloc_train.training.trials import TrialPlan, plan_trials, rehearse
from edgeloc_train.training.unit import notes_on_unit, with_unit
from edgeloc_train.updating import Update, plan_update

_DEFAULTS = Options()
_FEW_IDS = 32
_MOST_TRIALS_WITH_ANCHORS = 2
_LEAST_SHARE_OF_ANCHORS = 1e-3
"""The anchors may be a few among the neighbours' many radios, so those say nothing against a scan."""


def train(
    survey: ScanTable | None,
    options: Options = _DEFAULTS,
    progress: Progress = silent,
    *,
    anchors: AnchorList | None = None,
    recent: Iterable[Scan] = (),
    calibrated: bool = True,
    warn: Callable[[str], None] = silent,
) -> TrainedModel:
    """Make a model. Every driver calls this: the commands, the Python API and the benchmarks.

    With ``anchors`` the survey may be None, and the model is always calibrated.

    ``recent`` holds checked scans without labels, oldest first. With ``calibrated=False`` there is one fit
    and no held-out trial, so fixes have no radius or confidence. ``warn`` gets the model's notes before the
    fit, which may take minutes, or fail.
    """
    if anchors:
        return _train_with_anchors(survey, anchors, options, progress, recent, warn)
    assert survey is not None
    prepared = prepare(survey)
    survey = prepared.survey  # This frees the survey as it was read, unless the caller keeps it.
    update = _plan_update(survey, iter(recent), options.seed, progress)
    prepared = replace(prepared, survey=update.recorded)
    fit = partial(_fit_and_calibrate if calibrated else _fit_once, prepared, update, options, progress)
    return _with_notes(fit, (*survey.notes, *notes_on_ids(survey), *update.notes), prepared, options, warn)


def _with_notes(
    fit: Callable[[], Model],
    notes: tuple[str, ...],
    prepared: Prepared,
    options: Options,
    warn: Callable[[str], None],
) -> TrainedModel:
    """Gives the notes before the fit, and the model its unit after it."""
    unit_ignored = notes_on_unit(options.unit, prepared)
    for note in (notes := (*notes, *unit_ignored)):
        warn(note)
    model = with_unit(fit(), options.unit) if options.unit and not unit_ignored else fit()
    return TrainedModel(model.manifest, model.graphs, notes)


def _train_with_anchors(
    survey: ScanTable | None,
    anchors: AnchorList,
    options: Options,
    progress: Progress,
    recent: Iterable[Scan],
    warn: Callable[[str], None],
) -> TrainedModel:
    progress("Working out a map from the anchors")
    ground = Ground.of(anchors, survey, options.unit)
    if survey is not None and ground.is_surveyed:
        note = "The survey covers the whole site, so the anchors were not needed."
        if unheard := [name for name in anchors.ids if name not in ground.survey.access_points]:
            note += f" It never heard {listed(unheard)}; check those ids."
        return train(
            replace(survey, notes=(*survey.notes, note)), options, progress, recent=recent, warn=warn
        )
    site = AnchoredSite(ground, recent, options.seed)
    whole = fill_missing(site.to_fit())
    fit = partial(_fit_to_map, site, whole, options, _Stage(progress))
    return _with_notes(fit, site.notes, Prepared(whole, ground.frame), options, warn)


def _fit_to_map(site: AnchoredSite, whole: ScanTable, options: Options, stage: "_Stage") -> Model:
    """Simulated scans need no fit of their own to be new to the model, so a small survey takes only one."""
    stage.begin("Fitting the model")
    survey, frame, rng = site.survey, site.ground.frame, np.random.default_rng(options.seed)
    trainer = _trainer(whole, options, stage.step)
    plans = plan_trials(survey, options.seed)[:_MOST_TRIALS_WITH_ANCHORS] if site.is_tested else []
    *models, model = _fit_each(
        trainer, [*(fill_missing(site.to_fit(plan.kept)) for plan in plans), whole], frame
    )
    stage.begin("Calibrating")
    trials = [rehearse(each, plan.held_out, plan, rng) for each, plan in zip(models, plans, strict=True)]
    if scans := site.to_try():
        plan = TrialPlan(
            np.ones(len(survey), bool), scans, np.full(len(scans), Novelty.UNSEEN), np.arange(len(scans))
        )
        trials.append(rehearse(model, scans, plan, rng))
    tuned = trainer.tune(trials)
    answers = [answer([replace(trial, model=tuned(trial.model))]) for trial in trials]
    calibration = calibrate([*chain(*answers)], model.manifest.places)
    # The card rests on real scans alone where there are any.
    shown = [*chain(*answers[: len(plans) or None])]
    model = _amend(
        _for_receivers(tuned(model), whole, options.seed),
        calibration=replace(calibration, least_known_share=_LEAST_SHARE_OF_ANCHORS),
        baseline=estimate_baseline(whole),
        survey_sketch=sketch_survey(survey, whole.access_points),
        card=with_anchors(write_card(whole, options, shown, calibration, frame), site.describe(), survey),
    )
    return _with_id(model)


def _plan_update(survey: ScanTable, recent: Iterator[Scan], seed: int, progress: Progress) -> Update:
    first = list(islice(recent, 1))
    if first and survey.signal != "rssi":
        cause = Advice(Option("recent"), " compares access points, so the survey needs ")
        raise SurveyError(Advice(cause, Option("signal", "rssi")))
    progress("Comparing the recent scans with the survey" if first else "Comparing the visits")
    return plan_update(survey, map(KnownIds(survey.access_points).match, chain(first, recent)), seed)


def _fit_and_calibrate(prepared: Prepared, update: Update, options: Options, progress: Progress) -> Model:
    """Fit on parts of the survey to choose settings and to calibrate, then fit on all of it."""
    survey, stage = prepared.survey, _Stage(progress)
    stage.begin("Measuring the survey")
    whole = _learned(update, np.ones(len(survey), bool))
    trainer = _trainer(whole, options, stage.step)
    plans = plan_trials(survey, options.seed)
    models = _fit_each(trainer, [*(_learned(update, plan.kept) for plan in plans), whole], prepared.frame)
    trials, rng = [], np.random.default_rng(options.seed)
    for done, plan in enumerate(plans):
        stage.begin(f"Fit {done + 1} of {len(plans) + 1}, with some scans held out")
        trials.append(rehearse(next(models), update.as_heard_today(plan.held_out), plan, rng))
    stage.begin("Calibrating on the held-out scans")
    tuned = trainer.tune(trials)
    answers = answer([replace(trial, model=tuned(trial.model)) for trial in trials])
    places = find_places(complete_labels(survey)).places
    calibration = calibrate(answers, places, trainer.interpolates, has_receivers(survey))
    del trials
    stage.begin(f"Fit {len(plans) + 1} of {len(plans) + 1}, on the whole survey")
    model = _amend(
        _for_receivers(tuned(next(models)), whole, options.seed),
        calibration=with_faint_level(calibration, whole),
        baseline=build_baseline(whole),
        survey_sketch=sketch_survey(survey, whole.access_points),
        card=write_card(survey, options, answers, calibration, prepared.frame),
    )
    return _with_id(model)


def _fit_once(prepared: Prepared, update: Update, options: Options, progress: Progress) -> Model:
    whole = _learned(update, np.ones(len(prepared.survey), bool))
    (model,) = _fit_each(_trainer(whole, options, progress), [whole], prepared.frame)
    return _for_receivers(model, whole, options.seed)


def _learned(update: Update, kept: Mask) -> ScanTable:
    survey = update.apply(kept)
    return fill_missing(survey.keep_access_points(useful_access_points(survey)))


def _trainer(survey: ScanTable, options: Options, progress: Progress) -> Trainer:
    method = trainer_class(options.method)
    if survey.signal not in method.signals:
        cause = f"{options.method} needs levels in dBm; for {survey.signal}, use "
        raise SurveyError(Advice(cause, Option("method", "dynafips")))
    return method(survey, options, progress)


def _fit_each(trainer: Trainer, surveys: list[ScanTable], frame: Frame) -> Iterator[Model]:
    for survey, fitted in zip(surveys, trainer.fit_each(surveys), strict=True):
        yield _model(trainer, fitted, survey, frame)


def _model(trainer: Trainer, fitted: Fitted, survey: ScanTable, frame: Frame) -> Model:
    manifest = Manifest(
        trainer.options.method, survey.signal, survey.access_points, frame, fitted.places, fitted.settings
    )
    graphs = dict(fitted.graphs)
    if not trainer.judges_familiarity:
        graphs[GRAPH] = familiarity_graph(survey, trainer.options.seed)
    if may_miss_readings(survey) and not trainer.leaves_out_missing:
        graphs[missing.GRAPH] = filling_graph(survey, trainer.options.seed)
    return Model(replace(manifest, beacons=survey.beacons.intersection(survey.access_points)), graphs)


def _for_receivers(model: Model, survey: ScanTable, seed: int) -> Model:
    """Let a model with few ids fill in missing readings, since the ids may be receivers that can go offline.

    Such a survey looks like any other when another program has joined the receivers' packets into scans.
    """
    if may_miss_readings(survey) or survey.signal != "rssi" or len(survey.access_points) > _FEW_IDS:
        return model
    return Model(model.manifest, {**model.graphs, missing.GRAPH: filling_graph(survey, seed)})


def _with_id(model: Model) -> Model:
    return _amend(model, model_id=hashlib.sha256(pack_model(model)).hexdigest()[:12])


def _amend(model: Model, **fields: Any) -> Model:
    return Model(replace(model.manifest, **fields), model.graphs)


@dataclass
class _Stage:
    """Shows a method's own steps under the name of the stage that they belong to."""

    progress: Progress
    name: str = ""

    def begin(self, name: str) -> None:
        self.name = name
        self.progress(name)

    def step(self, step: str) -> None:
        self.progress(f"{self.name}: {step}")

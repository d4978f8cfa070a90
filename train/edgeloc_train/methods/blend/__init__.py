"""Trains ``blend``: for each region, a radio map, a sample of scans and two networks, as one graph."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from joblib import delayed
from threadpoolctl import threadpool_limits

from edgeloc.arrays import Ints, Mask
from edgeloc.methods.blend import graph_name
from edgeloc.methods.blend.region import Region, column_ends, read_regions
from edgeloc.model.estimate import Heard
from edgeloc.model.file import Model
from edgeloc_converters.blend import export_region
from edgeloc_converters.blend.experts import Experts
from edgeloc_converters.blend.fusion import with_fusion
from edgeloc_converters.blend.networks import POWERS, Network, Networks
from edgeloc_train.methods.base import Fitted, Trainer, Trial
from edgeloc_train.methods.blend.examples import Examples
from edgeloc_train.methods.blend.layout import find_cells, lay_out, some_places
from edgeloc_train.methods.blend.maps import choose_scans, fit_radio_map
from edgeloc_train.methods.blend.midpoints import find_midpoints
from edgeloc_train.methods.blend.network import count_work, fit_network
from edgeloc_train.methods.blend.regions import ROUTING_CURVE, divide
from edgeloc_train.methods.blend.weighing import DEFAULTS, choose_fusion
from edgeloc_train.methods.options import Options, Progress
from edgeloc_train.methods.workers import in_workers
from edgeloc_train.survey import ScanTable
from edgeloc_train.survey.completion import complete_labels
from edgeloc_train.survey.missing import beacon_columns, may_miss_readings
from edgeloc_train.survey.places import by_place
from edgeloc_train.survey.scale import measure_scale

_CHECKED_SCANS, _CHECKED_IN_A_TRIAL = 100, 20
_MOST_FINE_PLACES = 350
_LITTLE_WORK = 1_000_000
"""Up to here, starting processes takes longer than the work that they would share, so two threads do it."""


@dataclass(frozen=True, eq=False)
class _RegionJob:
    examples: Examples
    midpoints: Ints
    region: Region
    checked: list[Heard]
    """The scans on which the graph must agree with the experts."""
    is_beacon: Mask | None
    takes_offline: bool
    seed: int


class BlendTrainer(Trainer):
    judges_familiarity = True
    interpolates = True
    leaves_out_missing = True

    def __init__(self, survey: ScanTable, options: Options, progress: Progress) -> None:
        super().__init__(survey, options, progress)
        self._whole = survey

    @cached_property
    def _scale(self) -> float:
        """All fits share one scale, so that weights chosen on the trials suit the final model."""
        return measure_scale(self._whole, self.options.seed)

    @cached_property
    def _is_large(self) -> bool:
        """Of the whole survey, so that the trials are rounded as the final model is."""
        return len(find_cells(self._whole, self._scale).places) > _MOST_FINE_PLACES

    def fit_each(self, surveys: Sequence[ScanTable]) -> Iterator[Fitted]:
        """The regions of all fits are one queue of jobs, which goes on while the first fits are in use."""
        plans = [self._plan(survey, _CHECKED_IN_A_TRIAL) for survey in surveys[:-1]]
        plans.append(self._plan(surveys[-1], _CHECKED_SCANS))
        graphs = _fit_regions([job for _, regions in plans for job in regions])
        for fitted, regions in plans:
            for index in range(len(regions)):
                self.progress(f"region {index + 1} of {len(regions)}")
                fitted.graphs.update({graph_name(index) + end: form for end, form in next(graphs).items()})
            yield fitted

    def tune(self, trials: Sequence[Trial]) -> Callable[[Model], Model]:
        return partial(_with_fusion, choose_fusion(trials))

    def _plan(self, survey: ScanTable, checked: int) -> tuple[Fitted, list[_RegionJob]]:
        """A fit that has no graphs yet, and a job for each of them."""
        seed, scale = self.options.seed, self._scale
        survey = complete_labels(survey)
        survey = survey.take(by_place(survey))
        weight = np.ones(len(survey)) if survey.weight is None else survey.weight
        grouping = lay_out(survey, scale, seed)
        division = divide(survey, grouping, scale)
        is_beacon, takes_offline = beacon_columns(survey), may_miss_readings(survey)
        midpoints = [find_midpoints(some_places(grouping.places, some), scale) for some in division.regions]
        jobs = [
            _RegionJob(
                Examples.of(survey.readings, weight, grouping, region, scale, is_beacon, self._is_large),
                pairs,
                Region(grouping.places, region, pairs.ravel().tolist()),
                survey.take(np.isin(grouping.place_of, region)).sample(checked).heard(),
                is_beacon,
                takes_offline,
                seed,
            )
            for region, pairs in zip(division.regions, midpoints, strict=True)
        ]
        settings = {
            "scale": scale,
            "regions": [region.tolist() for region in division.regions],
            "midpoints": [pairs.ravel().tolist() for pairs in midpoints],
            "tiles": division.tiles,
            "routing_curve": list(ROUTING_CURVE),
            "takes_offline": takes_offline,
        }
        return Fitted(grouping.places, settings, {}), jobs


def _fit_regions(jobs: Sequence[_RegionJob]) -> Iterator[dict[str, bytes]]:
    """Each job has one thread for its products, which gives the same weights on any number of cores."""
    if sum(count_work(job.examples) for job in jobs) > _LITTLE_WORK:
        graphs: Iterator[dict[str, bytes]] = in_workers(-1)(map(delayed(_fit_in_worker), jobs))
        return graphs
    with threadpool_limits(1), ThreadPoolExecutor(2) as threads:
        return iter(list(threads.map(_fit_region, jobs)))


def _fit_in_worker(job: _RegionJob) -> dict[str, bytes]:
    with threadpool_limits(1):
        return _fit_region(job)


def _fit_region(job: _RegionJob) -> dict[str, bytes]:
    examples = job.examples
    networks = [fit_network(examples, power, job.seed) for power in POWERS if len(examples.counts) > 1]
    experts = gather_experts(examples, job.midpoints, networks, job.seed)
    experts = replace(experts, is_beacon=job.is_beacon, takes_offline=job.takes_offline)
    return export_region(experts, job.region, DEFAULTS, job.checked)


def _with_fusion(fusion: dict[str, Any], model: Model) -> Model:
    settings, graphs = model.manifest.settings, dict(model.graphs)
    for index, region in enumerate(
        read_regions(model.manifest.places, settings["regions"], settings["midpoints"])
    ):
        graphs[graph_name(index)] = with_fusion(graphs[graph_name(index)], region, fusion)
    return Model(model.manifest, graphs)


def gather_experts(examples: Examples, midpoints: Ints, networks: list[Network], seed: int) -> Experts:
    ends = column_ends(len(examples.counts), midpoints)
    radio_map, (survey_scans, scans_at) = fit_radio_map(examples, ends), choose_scans(examples, seed)
    rounded = Networks.of(networks, examples.is_crowded) if networks else None
    return Experts(examples.row_of, ends, radio_map, survey_scans, scans_at, rounded, examples.is_crowded)

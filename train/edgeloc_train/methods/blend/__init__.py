"""Trains ``blend``: for each region, a radio map, a sample of scans and two networks, as one graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from joblib import delayed
from sklearn.neural_network import MLPClassifier

from edgeloc.arrays import Ints
from edgeloc.methods.blend import graph_name
from edgeloc.methods.blend.region import column_ends
from edgeloc_converters.blend import POWERS, Experts, export_experts
from edgeloc_converters.neighbours import SurveyScans
from edgeloc_converters.tables import SILENCE
from edgeloc_train.methods.base import Fitted, Trainer, Trial
from edgeloc_train.methods.blend.examples import Examples
from edgeloc_train.methods.blend.layout import lay_out, some_places
from edgeloc_train.methods.blend.maps import choose_scans, fit_radio_map
from edgeloc_train.methods.blend.midpoints import find_midpoints
from edgeloc_train.methods.blend.network import fit_network
from edgeloc_train.methods.blend.regions import ROUTING_POWER, divide
from edgeloc_train.methods.blend.weighing import DEFAULTS, choose_fusion
from edgeloc_train.methods.options import Options, Progress
from edgeloc_train.methods.workers import in_workers
from edgeloc_train.survey import Survey
from edgeloc_train.survey.completion import complete_labels
from edgeloc_train.survey.missing import beacon_columns, may_miss_readings
from edgeloc_train.survey.places import by_place
from edgeloc_train.survey.scale import measure_scale

_CHECKED_SCANS = 100
_SERIAL_SCANS = 300
"""Up to here, starting processes takes longer than the work that they would share."""


class BlendTrainer(Trainer):
    judges_familiarity = True
    interpolates = True
    leaves_out_missing = True

    def __init__(self, survey: Survey, options: Options, progress: Progress) -> None:
        super().__init__(survey, options, progress)
        self._whole = survey

    @cached_property
    def _scale(self) -> float:
        """All fits share one scale, so that weights chosen on the trials suit the final model."""
        return measure_scale(self._whole, self.options.seed)

    def fit(self, survey: Survey) -> Fitted:
        seed, scale = self.options.seed, self._scale
        survey = complete_labels(survey)
        survey = survey.take(by_place(survey))
        weight = np.ones(len(survey)) if survey.weight is None else survey.weight
        grouping = lay_out(survey, scale, seed)
        division = divide(survey, grouping, scale)
        is_beacon, takes_offline = beacon_columns(survey), may_miss_readings(survey)
        regions = [
            Examples.of(survey.readings, weight, grouping, r, scale, is_beacon) for r in division.regions
        ]
        midpoints = [find_midpoints(some_places(grouping.places, r), scale) for r in division.regions]
        networks = self._fit_networks(regions, serial=len(survey) <= _SERIAL_SCANS)
        graphs = {}
        for index, examples in enumerate(regions):
            experts = gather_experts(examples, midpoints[index], networks[index], seed)
            experts = replace(experts, is_beacon=is_beacon, takes_offline=takes_offline)
            inside = survey.take(np.isin(grouping.place_of, division.regions[index]))
            graphs[graph_name(index)] = export_experts(experts, inside.sample(_CHECKED_SCANS).heard())
        settings = {
            "scale": scale,
            "fusion": DEFAULTS,
            "regions": [region.tolist() for region in division.regions],
            "midpoints": [pairs.ravel().tolist() for pairs in midpoints],
            "tiles": division.tiles,
            "routing_curve": [SILENCE, ROUTING_POWER],
            "takes_offline": takes_offline,
        }
        return Fitted(grouping.places, settings, graphs)

    def choose_settings(self, trials: Sequence[Trial]) -> dict[str, Any]:
        return {"fusion": choose_fusion(trials)}

    def _fit_networks(self, regions: list[Examples], serial: bool) -> list[list[MLPClassifier]]:
        """Each region's networks."""
        jobs = [
            (index, power)
            for index, examples in enumerate(regions)
            if len(examples.counts) > 1
            for power in POWERS
        ]
        fitted = in_workers(1 if serial else -1)(
            delayed(fit_network)(regions[index], power, self.options.seed) for index, power in jobs
        )
        networks: list[list[MLPClassifier]] = [[] for _ in regions]
        for done, network in enumerate(fitted):
            networks[jobs[done][0]].append(network)
            self.progress(f"{done + 1} of {len(jobs)} networks done")
        return networks


def gather_experts(examples: Examples, midpoints: Ints, networks: list[MLPClassifier], seed: int) -> Experts:
    ends = column_ends(len(examples.counts), midpoints)
    kept, scans_at = choose_scans(examples, seed)
    survey_scans = SurveyScans.of(examples.readings[kept])
    return Experts(examples.row_of, ends, fit_radio_map(examples, ends), survey_scans, scans_at, networks)

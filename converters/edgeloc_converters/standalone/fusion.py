"""``Fusion.fuse``."""

from dataclasses import dataclass

import numpy as np

from edgeloc.model.estimate import CUES
from edgeloc.model.manifest import Manifest
from edgeloc_converters.standalone.regions import ScoreValues
from edgeloc_converters.standalone.values import Value, ValueGraph

_NEVER = -1e30
"""The log of no weight. It is finite, so that a zone without coordinates gives no NaN on the way."""


@dataclass(frozen=True)
class EstimateValues:
    zone: Value
    has_position: Value
    position: Value
    spread: Value
    certainty: Value
    familiarity: Value
    cues: Value


def add_fusion(graph: ValueGraph, manifest: Manifest, scores: ScoreValues) -> EstimateValues:
    fusion, zones = manifest.settings["fusion"], manifest.places.zones
    cues = scores.judgement[range(1, 1 + CUES)]
    pools = ((graph.value(fusion["gates"]) @ cues).apply("Exp") * fusion["weights"]) @ scores.table
    vote = (graph.value(fusion["votes"]) @ pools[range(len(fusion["votes"]))].apply("Softmax")) * scores.prior
    vote = vote / vote.sum()

    def by_zone(columns: Value) -> Value:
        return graph.apply("ScatterElements", np.zeros(len(zones)), scores.zone_of, columns, reduction="add")

    shares = by_zone(vote)
    zone = shares.argmax()

    def is_same(labels: list[object]) -> Value:
        numbers = {label: number for number, label in enumerate(labels)}
        table = graph.value([numbers[label] for label in labels], np.int64)
        return table[scores.zone_of].apply("Equal", table[zone])

    floors = is_same([each.floor for each in zones]).choose(1, fusion["other_floors"])
    relevance = is_same([each.building for each in zones]).cast() * floors * scores.located
    product = (pools[-1] + (relevance > 0).choose(relevance.apply("Log"), _NEVER)).apply("Softmax")
    centre = product @ scores.points
    squares = ((scores.points - centre) ** 2) @ [1, 1]
    voted = vote * relevance
    spread = ((product @ squares) * (voted @ squares) / voted.sum()) ** 0.25
    has_position = by_zone(scores.located)[zone] > 0
    certainty = shares[zone].apply("Min", 1)
    return EstimateValues(zone, has_position, centre, spread, certainty, scores.judgement[0], cues)

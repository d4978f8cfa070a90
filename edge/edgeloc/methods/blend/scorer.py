"""How a scan is given to the router and to a region's graph."""

from typing import Any, Protocol

import numpy as np

from edgeloc.arrays import Floats
from edgeloc.methods.blend.routing import Router
from edgeloc.model.estimate import CUES, Heard
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.runtime import Graph, Signature
from edgeloc.model.validation import finite_numbers


class Scorer(Protocol):
    """Each model format has one."""

    cues: int

    def signature(self, example: Heard, experts: int, columns: int) -> Signature: ...

    def route(self, router: Router, heard: Heard) -> int: ...

    def score(self, graph: Graph, heard: Heard) -> tuple[Floats, list[float]]:
        """The experts' scores, and the familiarity followed by the cues."""


class Format2Scorer:
    cues = CUES

    def __init__(self, settings: dict[str, Any]) -> None:
        self._silence, self._power = finite_numbers(settings["routing_curve"], 2, "routing curve").tolist()
        self._takes_offline = bool(settings.get("takes_offline"))

    def signature(self, example: Heard, experts: int, columns: int) -> Signature:
        return Signature(graph_inputs(example, self._takes_offline), [(experts, columns), (1 + CUES,)])

    def route(self, router: Router, heard: Heard) -> int:
        return router.route(heard.indices, np.maximum(heard.levels - self._silence, 1) ** self._power)

    def score(self, graph: Graph, heard: Heard) -> tuple[Floats, list[float]]:
        table, judgement = graph.run(graph_inputs(heard, self._takes_offline))
        return table, judgement.tolist()

"""Holds a region's graph against its experts and ``Fusion`` in numpy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeloc.arrays import Floats
from edgeloc.methods.blend.batches import batch_inputs, in_batches
from edgeloc.methods.blend.fusion import Fusion
from edgeloc.methods.blend.region import Region
from edgeloc.methods.blend.summary import Summary
from edgeloc.model.estimate import CUES, Estimate, Heard
from edgeloc.model.familiarity import graph_inputs
from edgeloc.model.runtime import EACH, Graph
from edgeloc_converters.agreement import require_agreement
from edgeloc_converters.blend.experts import Experts
from edgeloc_converters.blend.networks import POWERS
from edgeloc_converters.blend.radio_map import PARTS
from edgeloc_converters.tables import ScanRows

_TOLERANCES = {
    "network": 5e-3,
    "shortlist": 0.01,
    "neighbours": 0.02,
    "radio map": 0.02,
    "judgement": 2e-3,
    "fusion": 5e-3,
}
_SAME_FUSIONS = 0.95
"""Rounding may tip a scan that lies exactly between two spaces."""


def require_same_answers(
    graph: Graph, experts: Experts, region: Region, fusion: dict[str, Any], scans: Sequence[Heard]
) -> None:
    original, summary = Fusion.from_json(fusion, CUES), Summary(region)
    pairs = [_compare(graph, experts, region, original, summary, heard) for heard in scans]
    for part, tolerance in _TOLERANCES.items():
        expected, actual = zip(*(pair[part] for pair in pairs), strict=True)
        require_agreement(
            f"the {part}", expected, actual, tolerance, _SAME_FUSIONS if part == "fusion" else 1
        )


def require_same_batches(
    graph: Graph, batch_form: Graph, region: Region, scans: Sequence[Heard], takes_offline: bool
) -> None:
    summary, alone, together = Summary(region), [], []
    for batch in in_batches(scans):
        together += batch_form.run(batch_inputs(batch, takes_offline), [EACH + "summary"])[0][:, 0].tolist()
        alone += [
            graph.run(graph_inputs(heard, takes_offline), ["summary"])[0][0].tolist() for heard in batch
        ]
    expected, actual = (_numbers(list(map(summary.read, rows)), region) for rows in (alone, together))
    require_agreement("the batches", expected, actual, _TOLERANCES["fusion"], _SAME_FUSIONS)


def _compare(
    graph: Graph, experts: Experts, region: Region, fusion: Fusion, summary: Summary, heard: Heard
) -> dict[str, tuple[ArrayLike, ArrayLike]]:
    """For each part, what numpy gives and what the graph gives."""
    inputs = graph_inputs(heard, experts.takes_offline)
    (numbers,), (columns,), (places,), listed = graph.run(inputs, ["summary", "columns", "places", "scores"])
    estimate = summary.read(numbers.tolist())
    scan = ScanRows.of(heard, experts.row_of, experts.is_beacon)
    logits = experts.logits(scan)
    expected, judgement = experts.score(scan, logits, places)
    both = np.stack([expected[:, columns], listed])
    radio_map, neighbours, networks = np.split(both, [len(PARTS), -len(POWERS)], axis=1)
    at_places = logits.sum(axis=0)
    shortlists = ((places, at_places), (columns, at_places[experts.ends].mean(axis=0)))
    scores = np.full(expected.shape, -1e6)
    scores[:, columns] = listed
    return {
        "network": tuple(networks),
        "shortlist": (
            [np.sort(sums)[-len(chosen)] for chosen, sums in shortlists],
            [sums[chosen].min() for chosen, sums in shortlists],
        ),
        "neighbours": tuple(neighbours),
        "radio map": tuple(radio_map),
        "judgement": (judgement, [estimate.familiarity, *estimate.cues]),
        "fusion": tuple(_numbers([fusion.fuse(region, scores, estimate.cues), estimate], region)),
    }


def _numbers(estimates: Sequence[Estimate], region: Region) -> Floats:
    """A row for each. Lengths are shares of the region's extent."""
    extent = float(np.abs(region.points - region.points.mean()).max()) or 1.0
    rows = [[region.spaces.index(e.space), e.certainty, *(e.position or (0, 0)), e.spread] for e in estimates]
    return np.divide(rows, [1, 1, extent, extent, extent])

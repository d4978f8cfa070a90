"""One region's experts and their fusion as one graph, whose cost hardly depends on the survey's size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeloc.methods.blend import OUTPUTS
from edgeloc.methods.blend.region import Region
from edgeloc.model.estimate import Heard
from edgeloc.model.runtime import BATCH, Graph
from edgeloc_converters.batches import export_batch
from edgeloc_converters.blend.checking import require_same_answers, require_same_batches
from edgeloc_converters.blend.experts import EXPERTS, Experts
from edgeloc_converters.blend.fusion import add_fusion
from edgeloc_converters.tables import with_some_offline
from edgeloc_converters.values import ValueGraph


def export_region(
    experts: Experts, region: Region, fusion: dict[str, Any], scans: Sequence[Heard]
) -> dict[str, bytes]:
    """The graph and its batch form by the ends of their names, once they have passed a check on ``scans``."""
    graph = ValueGraph("blend")
    scores = experts.add_to(graph)
    pools, summary = add_fusion(scores, region, fusion)
    places = scores.places or graph.value([range(experts.scans_at.shape[1])], np.int64)
    columns = scores.columns or graph.value([range(experts.ends.shape[1])], np.int64)
    graph.expose("summary", summary, np.float64, [1, "numbers"])
    graph.expose("pools", pools, np.float32, [2, "listed columns"])
    graph.expose("columns", columns, np.int64, [1, "listed columns"])
    graph.expose("places", places, np.int64, [1, "listed places"])
    graph.expose("scores", scores.table, np.float32, [len(EXPERTS), "listed columns"])
    content = graph.serialise()
    checked = with_some_offline(scans) if experts.takes_offline else scans
    require_same_answers(single := Graph(content), experts, region, fusion, checked)
    if experts.is_crowded:  # Its scans are so long that a batch would be no faster.
        return {"": content}
    batch = export_batch(content, OUTPUTS, graph.weights)
    require_same_batches(single, Graph(content + batch), region, checked, experts.takes_offline)
    return {"": content, BATCH: batch}

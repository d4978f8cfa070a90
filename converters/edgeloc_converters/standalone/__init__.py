"""A whole ``blend`` model as one standard ONNX file, for programs that have no Python.

Its graph repeats what ``Locator`` does around the regions' graphs, and is checked against ``Locator``.
"""

import json
from dataclasses import asdict

from edgeloc.locator import Locator
from edgeloc.model.file import Model
from edgeloc_converters.agreement import ExportError
from edgeloc_converters.standalone.checking import require_same_fixes
from edgeloc_converters.standalone.fix import add_fix
from edgeloc_converters.standalone.regions import add_regions
from edgeloc_converters.standalone.scan import add_scan
from edgeloc_converters.values import ValueGraph


def export_standalone(model: Model) -> bytes:
    manifest = model.manifest
    if manifest.method != "blend":
        raise ExportError(
            f"only a blend model can be exported, not {manifest.method}; train without --method"
        )
    if manifest.format_version == 1:
        raise ExportError("a model of format 1 cannot be exported; train it again from its survey")
    if not manifest.baseline:
        raise ExportError("a model that was fitted with calibrate=False cannot be exported; train it in full")
    graph, locator = ValueGraph("edgeloc"), Locator(model)
    scan = add_scan(graph, manifest)
    add_fix(graph, manifest, scan, add_regions(graph, model, scan))
    described = {
        "access_points": manifest.access_points,
        "zones": [asdict(space) for space in manifest.places.spaces],
        "model_id": manifest.model_id,
        "unit": manifest.unit,
        "degrees": manifest.frame.degrees,
    }
    content = graph.serialise({name: json.dumps(value) for name, value in described.items()})
    require_same_fixes(locator, content)
    return content

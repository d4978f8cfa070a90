"""The one place that runs onnxruntime. The package's ``__init__`` has switched its telemetry off."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from edgeloc.errors import MissingRuntimeError, ModelError
from edgeloc.model.validation import damaged

try:
    import onnxruntime
except ImportError as error:
    raise MissingRuntimeError(error) from error

onnxruntime.disable_telemetry_events()
RUNTIME_VERSION: str = onnxruntime.__version__

# With these keys, a graph can read weights from another file or make onnxruntime write one. Our graphs hold
# no text from users, so these bytes never occur in them.
_FILE_KEYS = (b"location", b"ort_config")

BATCH, EACH = "-batch", "each "
"""BATCH ends the name of a graph's form for batches, and EACH starts those of its inputs and outputs."""
IS_READING = "is reading"
"""The input of a batch that is 1 for a reading, and 0 for padding."""


class Graph:
    """An ONNX graph that runs on the calling thread. Threads may share it."""

    def __init__(self, content: bytes) -> None:
        if any(key in content for key in _FILE_KEYS):
            raise ModelError("a graph in the model refers to another file, which edgeloc never does")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Higher levels of optimisation take a third of the time to open a graph, and save only a node or two.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        # With an arena, each graph keeps a pool of memory, which threads pass between the processor's caches.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # The optimiser for quantised graphs would decode a table again for each node that reads it.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                content,
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=["CommonSubexpressionElimination"],
            )
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"a graph in the model does not load ({error}); train it again") from error

    def run(self, inputs: Mapping[str, Any], names: list[str] | None = None) -> list[Any]:
        """The outputs of those names, or all in the graph's order."""
        outputs: list[Any] = self._session.run(names, inputs)
        return outputs


class Signature(NamedTuple):
    """What a method will give a graph, and what it needs back."""

    example: Mapping[str, Any]
    """Inputs that the graph must accept."""
    shapes: Sequence[Sequence[int | None]]
    """The shape of each output for that example. None stands for any length."""
    names: list[str] | None = None
    """The outputs that it asks for, if not all."""

    def check(self, name: str, graph: Graph) -> None:
        try:
            outputs = graph.run(self.example, self.names)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise damaged(f"the graph {name!r} does not run: {error}") from error
        fits = len(outputs) == len(self.shapes) and all(map(_has_shape, outputs, self.shapes))
        if not fits:
            raise damaged(f"the graph {name!r} does not fit the manifest")


def _has_shape(output: Any, shape: Sequence[int | None]) -> bool:
    return (
        isinstance(output, np.ndarray)
        and output.dtype.kind in "fi"
        and output.ndim == len(shape)
        and output.size > 0
        and all(wanted in (None, length) for wanted, length in zip(shape, output.shape, strict=True))
    )


class Graphs(dict[str, Graph]):
    """A model's graphs by name. Each is declared when the model loads, and opened when it is first needed."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents = contents
        self._signatures: dict[str, list[Signature]] = {}
        self._opening = threading.Lock()

    def has(self, name: str) -> bool:
        return name in self._contents

    def declare(self, name: str, signature: Signature) -> None:
        """Require that the graph exists now, and that it has this signature when it is opened."""
        if not self.has(name):
            raise ModelError(f"the model lacks its graph {name!r}; train it again")
        self._signatures.setdefault(name, []).append(signature)

    def open(self, name: str, signature: Signature) -> Graph:
        """Declare a graph that every scan needs, and open it at once."""
        self.declare(name, signature)
        return self[name]

    def __missing__(self, name: str) -> Graph:
        with self._opening:
            if name not in self:
                self[name] = self._open(name)
        return self[name]

    def _open(self, name: str) -> Graph:
        content = self._contents[name]
        if name.endswith(BATCH):
            # Protobuf reads two messages end to end as one, so the batch's form gets its graph's constants.
            # It comes last, so that its IR version counts.
            content = self._contents[name.removesuffix(BATCH)] + content
        graph = Graph(content)
        for signature in self._signatures.get(name, ()):
            signature.check(name, graph)
        return graph

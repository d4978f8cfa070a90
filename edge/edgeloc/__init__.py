"""Indoor positioning on the device: ``Locator.load(path).locate(scan)`` gives a ``Fix``."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime 1.29 and later send telemetry unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from edgeloc import errors as errors
    from edgeloc import health as health
    from edgeloc.errors import EdgelocError, ModelError, ScanError
    from edgeloc.fix import Fix
    from edgeloc.formats import parse_scan
    from edgeloc.locator import Locator
    from edgeloc.scan import Scan
    from edgeloc.tracking import Tracker

__all__ = ["EdgelocError", "Fix", "Locator", "ModelError", "Scan", "ScanError", "Tracker", "parse_scan"]
__version__ = "0.1.0"

# Names load on first use, so that `--help`, `scan` and `doctor` work without waiting for onnxruntime.
_HOMES = {
    "EdgelocError": "errors",
    "ModelError": "errors",
    "ScanError": "errors",
    "Fix": "fix",
    "Locator": "locator",
    "Scan": "scan",
    "Tracker": "tracking",
    "parse_scan": "formats",
}
_MODULES = ("errors", "health")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"edgeloc.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'edgeloc' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"edgeloc.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]

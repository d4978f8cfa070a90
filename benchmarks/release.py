"""The last release, which speeds are compared with. It is unpacked from this repository's history."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

if TYPE_CHECKING:
    from edgeloc_train.survey import ScanTable

RELEASE = "e39aabc"

_ROOT = Path(__file__).parent.parent
_BUILD = _ROOT / "build"
_PACKAGES = ("edge", "converters", "train")


def release_folder() -> Path:
    folder = _BUILD / RELEASE
    if not folder.is_dir():
        archive = subprocess.check_output(["git", "archive", RELEASE, *_PACKAGES], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def release_environment() -> dict[str, str]:
    """The environment in which ``python -m edgeloc`` is the release."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(release_folder() / name) for name in _PACKAGES)}


def release_locator(model: Path) -> Any:
    """The release's ``Locator``, in this process.

    Today's package is hidden while the release loads, since both are called ``edgeloc``.
    """
    todays = _take_out_edgeloc()
    try:
        with patch.object(sys, "path", [str(release_folder() / "edge"), *sys.path]):
            return import_module("edgeloc").Locator.load(model)
    finally:
        _take_out_edgeloc()
        sys.modules.update(todays)


def _take_out_edgeloc() -> dict[str, ModuleType]:
    """Other modules stay imported, since numpy cannot be loaded twice."""
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "edgeloc"}


def release_model(survey: "ScanTable", name: str) -> Path:
    """The release's model of a survey. It is trained once, and kept under that name."""
    path = release_model_path(name)
    if not path.exists():
        time_training(survey, path, release_environment())
    return path


def release_model_path(name: str) -> Path:
    return _BUILD / "models" / f"{name}-{RELEASE}.edgeloc"


def time_training(survey: "ScanTable", model: Path, environment: Mapping[str, str] | None = None) -> float:
    """The seconds that the whole command ``edgeloc train`` takes."""
    from edgeloc_train.simulation.demo import survey_lines  # the tests on ARM have no train extra

    model.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "survey.jsonl")
        file.write_text(survey_lines(survey))
        command = [sys.executable, "-m", "edgeloc", "train", str(file), "-o", str(model)]
        start = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

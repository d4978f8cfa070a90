import pytest

from edgeloc.capture import scanner, tools
from edgeloc.surveying import sources
from tests.edge.capture.radio import Radio


@pytest.fixture
def radio(tmp_path, monkeypatch):
    """No real tool can be found, and nothing waits."""
    (tmp_path / "bin").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(tools, "SYSTEM_FOLDERS", ())
    monkeypatch.setattr(scanner, "RETRY_PAUSES", (0, 0, 0, 0))
    monkeypatch.setattr(sources, "PAUSE", 0)
    return Radio(tmp_path / "bin")

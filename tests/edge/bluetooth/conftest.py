import shutil
import tempfile
from pathlib import Path

import pytest

from edgeloc.capture.bluetooth import beacons
from edgeloc.capture.bluetooth import radio as bluetooth_radio
from edgeloc.diagnostics import doctor
from tests.edge.bluetooth.bluez import StandIn
from tests.edge.capture.conftest import radio  # noqa: F401
from tests.edge.gateway.conftest import broker, listen, mosquitto, scans, watch  # noqa: F401

DBUS_DAEMON = shutil.which("dbus-daemon")


@pytest.fixture
def bluez(monkeypatch):
    """Real bleak talks to a stand-in, with short waits. Ask for it before ``radio``, which empties PATH."""
    if not DBUS_DAEMON:
        pytest.skip("dbus-daemon is not installed")
    monkeypatch.setattr(bluetooth_radio, "RETRY_PAUSE", 0.05)
    monkeypatch.setattr(beacons, "WINDOW", 0.5)
    monkeypatch.setattr(doctor, "LISTENING_SECONDS", 1.0)
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        stand_in = StandIn(Path(folder))
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", stand_in.address)
        yield stand_in
        stand_in.close()

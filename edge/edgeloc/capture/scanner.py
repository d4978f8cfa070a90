"""Takes live scans with whichever tool works here."""

import re
import sys
import time

from edgeloc.capture.iw import Iw
from edgeloc.capture.nmcli import Nmcli
from edgeloc.capture.repeats import CacheFilter, Capture
from edgeloc.capture.tools import Busy, NoRadio, NotPermitted, find_tool
from edgeloc.errors import ScanError
from edgeloc.scan import Scan

RETRY_PAUSES = (0.5,) * 4 + (1.0,) * 10
"""Seconds between tries at a busy radio. NetworkManager scans back to back while it is not connected."""

NO_TOOL = "neither iw nor nmcli is installed; run `sudo apt install iw`"
NEEDS_LINUX = (
    "live scanning needs Linux. On Windows, run `netsh wlan show networks mode=bssid | edgeloc scan -`. "
    "Or bring scans from a phone with Termux (`termux-wifi-scaninfo`), a Raspberry Pi (`edgeloc scan`) "
    "or an ESP32 (`AT+CWLAP`)"
)


class Scanner:
    """The Wi-Fi radio of this machine. Every failure is a ScanError with the cause and the fix."""

    def __init__(self, interface: str | None = None) -> None:
        if interface is not None and not re.fullmatch(r"[^\s/\0-][^\s/\0]{0,127}", interface):
            raise ScanError(f"{interface!r:.40} is not the name of an interface, such as wlan0")
        self.filter = CacheFilter()
        self.refusal: NotPermitted | None = None
        """Why iw could not be used, if nmcli is used in its place."""
        self.heard_at = 0.0
        """When the latest scan was heard, on the monotonic clock."""
        self._interface = interface
        self._tool: Iw | Nmcli | None = None
        self._in_hand: Capture | None = None

    def __str__(self) -> str:
        if self._tool is None:
            return "no scanner"
        return self._tool.name + (f" on {self._tool.interface}" if self._tool.interface else "")

    def scan(self) -> Scan:
        """All that the tool lists after a scan."""
        return Scan(self._capture().readings, round(time.time(), 3))

    def poll(self) -> Scan | None:
        """Take the next of a series of scans, without cached readings. Returns None if nothing is new."""
        capture, self._in_hand = self._in_hand or self._capture(), None
        readings = self.filter.fresh(capture)
        return None if readings is None else Scan(readings, round(time.time(), 3))

    def moved(self, is_walking: bool = False) -> None:
        """Call this when the device has moved, so that later polls leave out what was heard before."""
        if is_walking:
            # A walker soon leaves an access point behind, so a steady level is taken for the cache sooner.
            self.filter.patience = 2
        # Only a scan shows which tool may be used.
        self._in_hand = self._capture() if self._tool is None else None
        if isinstance(self._tool, Nmcli):
            self._in_hand = None
            self.filter.restart(self._tool.cache().readings)

    def close(self) -> None:
        """Nothing runs between two Wi-Fi scans, so there is nothing to stop."""

    def _capture(self) -> Capture:
        for pause in RETRY_PAUSES:
            try:
                return self._try_tools()
            except Busy:
                time.sleep(pause)
        return self._try_tools()

    def _try_tools(self) -> Capture:
        if self._tool is not None:
            return self._timed(self._tool)
        refusal = None
        for tool in self._installed_tools():
            try:
                capture = self._timed(tool)
            except NotPermitted as error:
                refusal = error if refusal is None else NotPermitted(f"{refusal}. Also, {error}")
            except ScanError as error:
                if refusal is None:
                    raise
                raise type(error)(f"{refusal}. Also, {error}") from error
            else:
                self._tool, self.refusal = tool, refusal
                return capture
        raise refusal or NoRadio(NO_TOOL)

    def _timed(self, tool: Iw | Nmcli) -> Capture:
        began = time.monotonic()
        capture = tool.capture()
        ended = time.monotonic()
        # A scan sweeps the channels for seconds; its middle is the best single time for it.
        self.heard_at = (began + ended) / 2 if capture.age is None else ended - capture.age
        return capture

    def _installed_tools(self) -> list[Iw | Nmcli]:
        if sys.platform != "linux":
            raise ScanError(NEEDS_LINUX)
        return [kind(path, self._interface) for kind in (Iw, Nmcli) if (path := find_tool(kind.name))]

"""Scanning with iw, the first choice: it gives dBm, and empties the cache first."""

import re
import time
from statistics import median

from edgeloc.capture.repeats import Capture
from edgeloc.capture.tools import Busy, NoRadio, NothingHeard, NotPermitted, Reply, TimedOut, run
from edgeloc.errors import ScanError
from edgeloc.formats import iw
from edgeloc.formats.sightings import gather
from edgeloc.formats.text import parse_text

UNBLOCK = "run `sudo rfkill unblock wifi` (a Raspberry Pi also needs a Wi-Fi country, from raspi-config)"

# iw exits with 256 minus Linux's error number.
_NOT_PERMITTED, _TRY_AGAIN, _BUSY, _NO_DEVICE, _UNSUPPORTED, _DOWN, _BLOCKED = (
    256 - errno for errno in (1, 11, 16, 19, 95, 100, 132)
)


class _Unusable(ScanError):
    """This interface cannot scan, though another may."""


class Iw:
    name = "iw"

    def __init__(self, path: str, interface: str | None) -> None:
        self._path = path
        self._chosen = self.interface = interface

    def capture(self) -> Capture:
        failures = []
        for interface in [self.interface] if self.interface else self._interfaces():
            try:
                capture = self._scan(interface)
            except _Unusable as failure:
                failures.append(failure)
                continue
            self.interface = interface
            return capture
        # An adapter that is plugged in again may come back under another name.
        self.interface = self._chosen
        raise failures[0]

    def _interfaces(self) -> list[str]:
        """List the interfaces, clients first, since one in access point or monitor mode can rarely scan."""
        reply = run(self._path, "dev")
        sections = re.split(r"^\s*(?:Interface (\S+)|Unnamed)", reply.output, flags=re.M)
        found = zip(sections[1::2], sections[2::2], strict=True)
        ranked = sorted(("type managed" not in details, name) for name, details in found if name)
        if not ranked:
            said = f" (it says {reply.complaint!r})" if reply.complaint else ""
            raise NoRadio(
                f"iw finds no Wi-Fi interface{said}; plug in an adapter, or look for its driver in `dmesg`"
            )
        return [name for _, name in ranked]

    def _scan(self, interface: str) -> Capture:
        asked = time.monotonic()
        try:
            reply = run(self._path, "dev", interface, "scan", "flush")
        except TimedOut:
            if capture := self._heard_since(asked, interface):
                return capture
            raise
        if reply.status:
            raise self._failure(reply, interface)
        if iw.ABORTED.search(reply.output) or iw.ABORTED.search(reply.complaint):
            raise Busy(f"the scan on {interface} was aborted; wait until Wi-Fi has connected, and try again")
        if not reply.output.strip():
            raise NothingHeard(
                f"iw printed nothing, so {interface} heard no access point; "
                "move into range of one, and check the antenna and the Wi-Fi country"
            )
        return Capture(parse_text(reply.output).readings)

    def _heard_since(self, asked: float, interface: str) -> Capture | None:
        """Read a scan's results from the kernel's cache.

        iw can hang after a good scan, if another program starts a scan straight away.
        """
        waited = time.monotonic() - asked
        cached = iw.sightings(run(self._path, "dev", interface, "scan", "dump").output)
        recent = [entry for entry in cached if entry.age is not None and entry.age <= waited]
        if not recent:
            return None
        return Capture(gather(recent).readings, age=median(entry.age or 0 for entry in recent))

    def _failure(self, reply: Reply, interface: str) -> ScanError:
        if reply.status in (_BUSY, _TRY_AGAIN):
            return Busy(f"{interface} stays busy; stop any other program that scans, and try again")
        if reply.status == _NOT_PERMITTED:
            return NotPermitted(
                "iw is not permitted to scan without CAP_NET_ADMIN; run edgeloc as root, or let every user "
                f"run iw with `sudo setcap cap_net_admin+ep {self._path}`"
            )
        causes = {
            _DOWN: f"{interface} is down; {UNBLOCK}, then `sudo ip link set {interface} up`",
            _BLOCKED: f"{interface} is blocked by rfkill; {UNBLOCK}",
            _NO_DEVICE: f"there is no Wi-Fi device {interface}; `iw dev` lists those for --interface",
            _UNSUPPORTED: f"{interface} cannot scan in its present mode; name another with --interface",
        }
        if reply.status in causes:
            return _Unusable(causes[reply.status])
        return ScanError(
            f"iw failed with status {reply.status} ({reply.complaint!r}); `edgeloc doctor` checks the set-up"
        )

"""Scanning with nmcli, where iw cannot be used.

nmcli prints a cache that does not say how old its entries are. A new scan adds to that cache, and does not
empty it.
"""

import re

from edgeloc.capture.repeats import Capture
from edgeloc.capture.tools import Busy, NothingHeard, NotPermitted, Reply, run
from edgeloc.errors import ScanError
from edgeloc.formats.nmcli import refuse_invented, sighting
from edgeloc.formats.nmcli_terse import split_rows
from edgeloc.formats.sightings import gather
from edgeloc.formats.text import parse_text

_FIELDS = ("IN-USE", "BSSID", "SIGNAL")
_PERMISSION = "org.freedesktop.NetworkManager.wifi.scan"
_NOT_RUNNING, _NO_DEVICE = 8, 10


class Nmcli:
    name = "nmcli"

    def __init__(self, path: str, interface: str | None) -> None:
        self._path = path
        self.interface = interface
        self._permitted = False

    def capture(self) -> Capture:
        self._check_permission()
        capture = self._list(rescan="yes")
        if not capture.readings:
            raise NothingHeard(
                "nmcli printed nothing: there is no Wi-Fi device, the radio is off, or no access point is in "
                "range; see `nmcli device`, and run `nmcli radio wifi on`"
            )
        return capture

    def cache(self) -> Capture:
        return self._list(rescan="no")

    def _check_permission(self) -> None:
        """Check before scanning, since nmcli hides a refusal: it prints its cache and exits with status 0."""
        if self._permitted:
            return
        permissions = run(self._path, "-t", "general", "permissions").output
        if re.search(rf"^{re.escape(_PERMISSION)}:(no|auth)$", permissions, re.M):
            raise NotPermitted(
                "NetworkManager does not permit this user to scan, so nmcli would only repeat its cache; "
                f"run edgeloc as root or from a local login, or grant {_PERMISSION} in polkit"
            )
        self._permitted = True

    def _list(self, rescan: str) -> Capture:
        chosen = ("ifname", self.interface) if self.interface else ()
        fields = ("-t", "-f", ",".join(_FIELDS))
        reply = run(self._path, *fields, "device", "wifi", "list", "--rescan", rescan, *chosen)
        if reply.status:
            raise self._failure(reply)
        if not reply.output.strip():
            return Capture({}, lingers=True)
        rows = split_rows(reply.output)
        if rows and len(rows[0]) == len(_FIELDS):
            scan = gather(refuse_invented([sighting(address, signal) for _, address, signal in rows]))
        else:
            scan = parse_text(reply.output)
        connected = frozenset(row[1].lower() for row in rows if row[0] == "*")
        return Capture(scan.readings, lingers=True, connected=connected)

    def _failure(self, reply: Reply) -> ScanError:
        if reply.status == _NOT_RUNNING:
            return ScanError(
                "NetworkManager is not running; run `sudo systemctl start NetworkManager`, or install iw"
            )
        if reply.status == _NO_DEVICE:
            return ScanError(
                f"nmcli finds no such Wi-Fi device ({reply.complaint!r}); "
                "`nmcli device` lists those for --interface"
            )
        kind = Busy if "Scanning not allowed" in reply.complaint else ScanError
        return kind(
            f"nmcli failed with status {reply.status} ({reply.complaint!r}); "
            "`edgeloc doctor` checks the set-up"
        )

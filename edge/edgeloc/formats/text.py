"""The text formats. Each is a module with a pattern ``SIGN`` that marks it, and ``parse(text)``."""

import re
from importlib import import_module
from types import ModuleType

from edgeloc.errors import ScanError
from edgeloc.formats.listings import split_log
from edgeloc.formats.sightings import Sighting, gather
from edgeloc.scan import Scan

# Where two signs start at the same point, the earlier format wins.
_FORMATS = ("nmcli_terse", "iw", "iwlist", "wpa_cli", "netsh", "esp_at", "esphome", "airport", "nmcli_table")
_MODULES = [import_module(f"edgeloc.formats.{name}") for name in _FORMATS]
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
# A web page or a word processor swaps spaces and minus signs for others that look the same.
_PASTED = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2212": "-", "\ufeff": None})


def find_format(text: str) -> ModuleType | None:
    """The format whose sign comes first. A tool prints it before any SSID, which could imitate one."""
    signs = [(sign.start(), n) for n, module in enumerate(_MODULES) if (sign := module.SIGN.search(text))]
    return _MODULES[min(signs)[1]] if signs else None


def parse_text(text: str) -> Scan:
    """The scan in the output of one run of a tool."""
    return gather(_records(text))


def parse_log(text: str) -> list[Scan]:
    """The scans in the output of one run of a tool, or of several."""
    return [gather(records) for records in split_log(_records(text))]


def _records(text: str) -> list[Sighting]:
    text = _COLOUR.sub("", text).translate(_PASTED)
    if (module := find_format(text)) is None:
        first = text.strip().partition("\n")[0]
        raise ScanError(
            f"this is not a scan (it starts {first[:80]!r}); give JSON, or the unchanged output of "
            "iw, iwlist, iwinfo, nmcli, wpa_cli, netsh, airport, AT+CWLAP or ESPHome's log"
        )
    return list(module.parse(text))

"""Runs a system tool: never through a shell, never with sudo, never without a time limit."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from edgeloc.errors import ScanError

SYSTEM_FOLDERS = ("/usr/sbin", "/sbin")
"""Debian installs iw in these folders, which are not on an ordinary user's PATH."""

TIME_LIMIT = 20.0
"""Seconds. The Raspberry Pi's driver gives a scan up after 10, and nmcli stops waiting after 15."""


class Busy(ScanError):
    """The radio could not scan just now. Another try may work."""


class TimedOut(ScanError):
    """The tool hung, and was stopped."""


class NoRadio(ScanError):
    """This machine has no such radio, or no program to scan with it."""


class NothingHeard(ScanError):
    """The scan worked, and listed no access point."""


class NotPermitted(ScanError):
    """This user may not scan with this tool."""


@dataclass(frozen=True)
class Reply:
    status: int
    output: str
    complaint: str
    """The last line that the tool wrote to standard error."""


def find_tool(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(SYSTEM_FOLDERS))


def run(*command: str) -> Reply:
    name = os.path.basename(command[0])
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT,
            env=os.environ | {"LC_ALL": "C"},
        )
    except subprocess.TimeoutExpired as error:
        raise TimedOut(
            f"{name} timed out after {TIME_LIMIT:g} s, so the Wi-Fi driver may be stuck; "
            "switch Wi-Fi off and on, or reboot"
        ) from error
    except OSError as error:
        raise ScanError(f"cannot run {command[0]}: {error.strerror}; install {name} again") from error
    return Reply(done.returncode, done.stdout, done.stderr.strip().rpartition("\n")[2][:200])

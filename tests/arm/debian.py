"""Debian's arm64 packages, unpacked into a folder. It needs no root, and runs no package script."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BUILD = Path(os.environ.get("EDGELOC_BUILD") or Path(__file__).parents[2] / "build").resolve()
"""Where downloads and emulated systems are kept between runs."""
PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}
"""The Debian releases under Raspberry Pi OS, and their Pythons."""

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"])


def run(*command, **options):
    """Run a tool, which may sit in sbin. Its output is shown only if it fails."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, env=os.environ | {"PATH": _SEARCH_PATH}, **options
    )
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")[-4000:]
        sys.exit(f"{' '.join(map(str, command))} failed with status {done.returncode}:\n{said}")
    return done.stdout


def require(tools):
    """Install the package of each missing tool or, without root, say which to install."""
    if not shutil.which("apt-get"):
        sys.exit("This test needs Debian or Ubuntu, whose apt-get fetches the arm64 system.")
    missing = {package for tool, package in tools.items() if not shutil.which(tool, path=_SEARCH_PATH)}
    if not _KEYRING.exists():
        missing.add("debian-archive-keyring")
    if not missing:
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *sorted(missing)]
    if os.geteuid():
        sys.exit(f"First run: sudo apt-get update && sudo {' '.join(install)}")
    print(" ".join(install), flush=True)
    run("apt-get", "update")
    run(*install)


def download(release, packages, cache):
    """The files of the packages and all that they depend on. apt's state is private to ``cache``."""
    archives = cache / "archives"
    wanted, record = " ".join(sorted(packages)), cache / "downloaded"
    if not record.exists() or record.read_text() != wanted:
        shutil.rmtree(cache, ignore_errors=True)
        for folder in (cache / "lists/partial", archives / "partial", cache / "empty"):
            folder.mkdir(parents=True)
        mirror = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
        (cache / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {mirror} {release} main\n")
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "APT::Install-Recommends": "false",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
            "Debug::NoLocking": "true",
            "Dir::Cache": cache,
            "Dir::Cache::archives": archives,
            "Dir::Etc::PreferencesParts": cache / "empty",
            "Dir::Etc::SourceList": cache / "sources.list",
            "Dir::Etc::SourceParts": cache / "empty",
            "Dir::State": cache,
            "Dir::State::Lists": cache / "lists",
            "Dir::State::status": os.devnull,
        }
        # The host's hooks after an update would act on the host's own package cache.
        hooks = cache / "no-hooks.conf"
        hooks.write_text("#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")
        apt = ["apt-get", "-c", hooks, *(f"-o{name}={value}" for name, value in settings.items())]
        run(*apt, "update", "--error-on=any")
        run(*apt, "install", "--download-only", "-y", *packages)
        record.write_text(wanted)
    return sorted(archives.glob("*.deb"))


def unpack(files, root):
    """Make ``root`` afresh, with the merged /usr that both releases expect."""
    shutil.rmtree(root, ignore_errors=True)
    for name in ("bin", "sbin", "lib"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    unused = [f"--exclude=./usr/share/{name}" for name in ("doc", "man", "locale", "info")]
    for file in files:
        contents = run("dpkg-deb", "--fsys-tarfile", file)
        run("tar", "-xp", "--no-same-owner", "--keep-directory-symlink", *unused, "-C", root, input=contents)

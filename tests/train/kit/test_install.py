"""The kit's scripts, in a scratch root. `make test-gateway` covers users, owners and the service."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.gateway_vm import cards

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the installer runs on Linux")


def make_root(folder, system="3.13 aarch64-linux-gnu"):
    """Its Python claims to be that system's, and is ours with our packages."""
    python = folder / "a root/usr/bin/python3"
    python.parent.mkdir(parents=True)
    python.write_text(
        f'#!/bin/sh\nshift\n[ "$1" != -c ] || exec echo {system}\nexec {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    return folder / "a root"


def run(script, root, *options):
    return subprocess.run(["sh", script, "--root", root, *options], capture_output=True, text=True)


@pytest.fixture
def kit(cli, tmp_path, login):
    cli("kit", tmp_path / "a kit", *login)
    return tmp_path / "a kit"


def test_it_installs_twice_keeps_an_edit_survives_a_bad_kit_and_uninstalls(kit, tmp_path, snapshot):
    root = make_root(tmp_path)
    empty = snapshot(root)
    first = run(kit / "install.sh", root)
    assert first.returncode == 0, first.stderr
    assert "3.13" in (root / "opt/edgeloc/lib/dependency.py").read_text()
    assert os.access(root / "usr/local/bin/edgeloc", os.X_OK)
    assert (root / "etc/edgeloc/password").stat().st_mode & 0o777 == 0o640
    assert (root / "var/lib/edgeloc/site.edgeloc").read_bytes() == (kit / "site.edgeloc").read_bytes()

    names = set(snapshot(root))
    (root / "etc/edgeloc/edgeloc.toml").write_text("interval = 3\n")
    assert run(kit / "install.sh", root).returncode == 0
    assert (root / "etc/edgeloc/edgeloc.toml").read_text() == "interval = 3\n"
    assert run(kit / "install.sh", root, "--replace").returncode == 0
    installed = snapshot(root)
    assert installed["etc/edgeloc/edgeloc.toml"] == (kit / "edgeloc.toml").read_bytes()
    assert set(installed) == {*names, "etc/edgeloc/edgeloc.toml.previous"}
    assert installed["etc/edgeloc/edgeloc.toml.previous"] == b"interval = 3\n"

    for part in (kit / "site.edgeloc", *kit.glob("wheels/3.13/dependency*")):
        part.write_bytes(part.read_bytes()[:50])
        failed = run(kit / "install.sh", root)
        assert failed.returncode == 1 and "Traceback" not in failed.stderr
        assert part.name in failed.stderr and "damaged" in failed.stderr
        assert snapshot(root) == installed

    for name in ("edgeloc/site.edgeloc.previous.1", "edgeloc-state/a model"):
        (root / "var/lib" / name).parent.mkdir(exist_ok=True)
        (root / "var/lib" / name).touch()
    assert run(root / "opt/edgeloc/install.sh", root, "--uninstall").returncode == 0
    assert run(kit / "install.sh", root, "--uninstall").returncode == 0
    assert snapshot(root) == empty


def test_uninstalling_leaves_the_kept_scans(kit, tmp_path):
    root = make_root(tmp_path)
    kept = root / "var/lib/edgeloc-scans/recent.jsonl"
    kept.parent.mkdir(parents=True)
    kept.touch()
    assert "edgeloc-scans" in run(kit / "install.sh", root, "--uninstall").stdout and kept.exists()
    kept.unlink()
    run(kit / "install.sh", root, "--uninstall")
    assert not kept.parent.exists()


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("3.11 arm-linux-gnueabihf", "32-bit"),
        ("3.11 x86_64-linux-gnu", "x86_64"),
        ("3.9 aarch64-linux-gnu", "no wheels for Python 3.9"),
    ],
)
def test_another_system_is_refused_before_any_change(kit, tmp_path, system, cause):
    root = make_root(tmp_path, system)
    result = run(kit / "install.sh", root)
    assert result.returncode == 1 and cause in result.stderr
    assert os.listdir(root) == ["usr"] and os.listdir(root / "usr") == ["bin"]


@pytest.mark.parametrize(
    ("system", "logged"), [("3.11 aarch64-linux-gnu", "is installed"), ("3.11 arm-linux-gnueabihf", "32-bit")]
)
def test_the_first_boot_cleans_the_card_whatever_happens(cli, tmp_path, snapshot, login, system, logged):
    boot = cards.cloud_init_card(tmp_path / "boot")
    before = snapshot(boot)
    cli("flash", boot, "--country", "DE", *login)
    # A second name for the password's bytes shows that they are overwritten, not just unlinked.
    os.link(boot / "edgeloc/password", tmp_path / "sectors")
    assert run(boot / "edgeloc/first-boot.sh", make_root(tmp_path, system)).returncode == 0
    after = snapshot(boot)
    assert logged in after.pop("edgeloc-install.log").decode()
    assert after == before | {"cmdline.txt": before["cmdline.txt"] + b" cfg80211.ieee80211_regdom=DE"}
    assert b"sesame" not in (tmp_path / "sectors").read_bytes()


def test_the_first_boot_script_deletes_no_kit_elsewhere(kit, tmp_path, snapshot):
    before = snapshot(kit)
    assert run(kit / "first-boot.sh", make_root(tmp_path)).returncode == 1
    assert snapshot(kit) == before

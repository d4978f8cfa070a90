"""The checks, run as root inside the emulated gateway on each normal boot. They report on the console."""

import json
import os
import pwd
import random
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

ROOMS = {
    "dock": [f"02:00:00:00:01:0{n}" for n in range(3)],
    "office": [f"02:00:00:00:02:0{n}" for n in range(3)],
}
HERE = Path("/probe")
BOOT = Path("/boot/firmware")
FIXES = Path("/run/fixes")
MODEL = "/var/lib/edgeloc/site.edgeloc"
CONFIG = "/etc/edgeloc/edgeloc.toml"
PATIENCE = 180
EVIDENCE = """
journalctl -b --no-pager -o short-monotonic | tail -n 400
tail /run/fixes; ip link; nmcli device wifi list | cat
"""
CAP_NET_ADMIN = 1 << 12


def sh(command, user=None):
    switch = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"] if user else []
    done = subprocess.run([*switch, "sh", "-c", command], capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def service(name):
    return sh(f"systemctl show --value -p {name} edgeloc")


def status(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())


def waver():
    """A virtual radio's level never changes by itself, and a scanner takes such scans for a cache."""
    while True:
        for level in Path("/sys/kernel/debug/ieee80211").glob("*/hwsim/rx_rssi"):
            level.write_text(str(random.randint(-85, -70) % 2**64))  # it takes no minus sign
        time.sleep(1)


class Air:
    """Puts one room's beacons on the air, and reads the fixes that reach the broker."""

    def __init__(self):
        self.hostapd = None
        threading.Thread(target=waver, daemon=True).start()
        login = ["-u", "carts", "-P", (HERE / "password").read_text(), "--cafile", HERE / "ca.pem"]
        retrying = ["sh", "-c", 'until mosquitto_sub "$@"; do sleep 1; done', "sh"]
        with FIXES.open("w") as out:
            subprocess.Popen(
                [*retrying, "-h", "localhost", "-p", "8883", "-t", "edgeloc/+/fix", *login], stdout=out
            )

    def go_to(self, room):
        if self.hostapd:
            self.hostapd.terminate()
            self.hostapd.wait()
        radio = 1 + list(ROOMS).index(room)
        lines = [f"interface=wlan{radio}", "hw_mode=g", f"channel={1 + 5 * radio}"]
        for n, address in enumerate(ROOMS[room]):
            lines += [f"bss={room}{n}"] * bool(n) + [f"ssid={room}-{n}", f"bssid={address}"]
        Path("/run/hostapd.conf").write_text("\n".join(lines) + "\n")
        self.hostapd = subprocess.Popen(["ip", "netns", "exec", "air", "hostapd", "/run/hostapd.conf"])

    def await_fix(self, room, model=""):
        """Wait for a new fix in that room. Returns the programs that the service's user ran meanwhile."""
        seen, programs = FIXES.read_text().count("\n"), set()
        user, deadline = str(pwd.getpwnam("edgeloc").pw_uid), time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(OSError):
                for pid in (
                    Path("/sys/fs/cgroup/system.slice/edgeloc.service/cgroup.procs").read_text().split()
                ):
                    if (process := status(pid))["Uid"].split()[1] == user:
                        programs.add(process["Name"])
            for line in FIXES.read_text().split("\n")[seen:-1]:
                fix = json.loads(line)
                if (fix["status"], fix["room"]) == ("ok", room) and fix["time"] and model in line:
                    print(line)
                    return programs
            time.sleep(0.3)
        raise AssertionError(f"no fix in the {room} within {PATIENCE} s; the service ran {programs}")


def model_id(name):
    return json.loads((HERE / "models.json").read_text())[name]


def the_first_boot_installed_it_and_cleaned_the_card(air):
    log, cmdline = (BOOT / "edgeloc-install.log").read_text(), (BOOT / "cmdline.txt").read_text()
    assert "edgeloc is installed" in log, log
    assert not (BOOT / "edgeloc").exists()
    assert "systemd." not in cmdline and "cfg80211.ieee80211_regdom=DE" in cmdline, cmdline


def the_customisation_from_imager_took_effect(air):
    assert Path("/etc/hostname").read_text().strip() == "cart"
    assert "sudo" in sh("id -Gn ada").split() and Path("/etc/customised").exists()


def wifi_is_on_and_has_its_country(air):
    assert sh("nmcli radio wifi") == "enabled"
    assert "country DE" in sh("iw reg get")


def the_service_has_its_own_user_and_one_capability(air):
    process = status(service("MainPID"))
    assert set(process["Uid"].split()) == {str(pwd.getpwnam("edgeloc").pw_uid)}, process
    assert int(process["CapEff"], 16) == int(process["CapBnd"], 16) == CAP_NET_ADMIN, process
    assert (process["NoNewPrivs"], process["Seccomp"]) == ("1", "2"), process
    sh(f"test ! -w {MODEL} && test -r /etc/edgeloc/password", "edgeloc")
    sh("test ! -r /etc/edgeloc/password && test ! -r /etc/edgeloc/installed.json", "ada")


def the_service_may_write_in_its_two_folders_alone(air):
    as_its_user = "setpriv --reuid edgeloc --regid edgeloc --clear-groups"
    inside = f"nsenter --mount --target {service('MainPID')} {as_its_user}"
    for folder in ("/var/lib/edgeloc-scans", "/var/lib/edgeloc-state"):
        sh(f"{inside} test -w {folder}")
    for folder in ("/var/lib/edgeloc", "/etc/edgeloc", "/opt/edgeloc"):
        sh(f"{inside} test ! -w {folder}")


def iw_scans_and_fixes_reach_the_broker_over_tls(air):
    air.go_to("dock")
    programs = air.await_fix("dock")
    air.go_to("office")
    programs |= air.await_fix("office")
    assert "iw" in programs and "nmcli" not in programs, programs
    print("Peak memory of the service:", status(service("MainPID"))["VmHWM"])


def a_half_copied_model_is_ignored_and_a_whole_one_taken_up(air):
    pid = service("MainPID")
    sh(f"head -c 500 {HERE}/second.edgeloc >{MODEL}", "ada")
    for _ in range(2):
        air.await_fix("office", model_id("first"))
    sh(f"cp {HERE}/second.edgeloc {MODEL}", "ada")
    air.await_fix("office", model_id("second"))
    assert service("MainPID") == pid and model_id("first") != model_id("second")


def it_restarts_after_a_crash(air):
    assert service("NRestarts") == "0"
    sh("systemctl kill --signal=KILL edgeloc")
    air.await_fix("office")
    assert service("NRestarts") == "1"


def after_half_a_copy_and_a_restart_it_runs_the_last_model_that_worked(air):
    sh(f"head -c 500 {HERE}/first.edgeloc >{MODEL}", "ada")
    sh("systemctl restart edgeloc")
    # The fix is from another room, so that it cannot be a late one from before the restart.
    air.go_to("dock")
    air.await_fix("dock", model_id("second"))
    sh(f"cp {HERE}/second.edgeloc {MODEL}", "ada")


def it_comes_back_after_a_reboot(air):
    air.go_to("dock")
    air.await_fix("dock", model_id("second"))


def the_password_is_not_in_the_journal(air):
    journal = sh("journalctl --no-pager")
    assert "edgeloc" in journal and (HERE / "password").read_text().split()[0] not in journal


def doctor_finds_onnxruntime_and_the_model(air):
    # Its trial scan competes with the service for the radio, so only the other findings must be good.
    report = sh("edgeloc doctor --json; true")
    findings = {finding["check"]: finding["status"] for finding in map(json.loads, report.splitlines())}
    assert (findings["architecture"], findings["model"]) == ("ok", "ok"), report


def polkit_lets_the_service_scan_and_no_more(air):
    rights = {user: set(sh("nmcli -t general permissions", user).split()) for user in ("edgeloc", "ada")}
    assert rights["edgeloc"] - rights["ada"] == {"org.freedesktop.NetworkManager.wifi.scan:yes"}, rights


def a_second_install_undoes_no_change(air):
    sh(f"sed -i 's/^queue = .*/queue = 77/' {CONFIG}")
    print(sh(f"sh {HERE}/kit/install.sh"))
    sh(f"cmp {MODEL} {HERE}/second.edgeloc && grep 'queue = 77' {CONFIG} && grep cart-3 {CONFIG}")
    assert service("ActiveState") == "active"


def replace_takes_the_kits_model_and_nmcli_scans_where_iw_is_missing(air):
    Path("/usr/sbin/iw").unlink()
    print(sh(f"sh {HERE}/kit/install.sh --replace"))
    sh(f"cmp {MODEL}.previous {HERE}/second.edgeloc")
    programs = air.await_fix("dock", model_id("first"))
    air.go_to("office")
    programs |= air.await_fix("office")
    assert "nmcli" in programs and "iw" not in programs, programs


def it_uninstalls(air):
    sh("sh /opt/edgeloc/install.sh --uninstall")
    assert (service("LoadState"), service("ActiveState")) == ("not-found", "inactive")
    left = sh(
        "find /etc /opt /usr/local /var/lib -name '*edgeloc*'; grep edgeloc /etc/passwd /etc/group; true"
    )
    assert not left, left


BOOTS = [
    [
        the_first_boot_installed_it_and_cleaned_the_card,
        wifi_is_on_and_has_its_country,
        the_service_has_its_own_user_and_one_capability,
        iw_scans_and_fixes_reach_the_broker_over_tls,
        the_service_may_write_in_its_two_folders_alone,
        the_customisation_from_imager_took_effect,
        a_half_copied_model_is_ignored_and_a_whole_one_taken_up,
        it_restarts_after_a_crash,
        after_half_a_copy_and_a_restart_it_runs_the_last_model_that_worked,
    ],
    [
        it_comes_back_after_a_reboot,
        the_password_is_not_in_the_journal,
        doctor_finds_onnxruntime_and_the_model,
        polkit_lets_the_service_scan_and_no_more,
        a_second_install_undoes_no_change,
        replace_takes_the_kits_model_and_nmcli_scans_where_iw_is_missing,
        it_uninstalls,
    ],
]


def main():
    rebooted = HERE / "rebooted"
    checks = BOOTS[rebooted.exists()]
    rebooted.touch()
    air, deadline = Air(), time.monotonic() + PATIENCE
    while service("ActiveState") != "active" and time.monotonic() < deadline:
        time.sleep(2)
    failures = 0
    for check in checks:
        name = check.__name__.replace("_", " ")
        try:
            check(air)
        except Exception:
            traceback.print_exc()
            os.system(EVIDENCE)
            print(f"PROBE FAILED {name}")
            failures += 1
        else:
            print(f"PROBE ok {name} (at {time.monotonic():.0f} s)")
        # Later checks build on earlier ones, and each would wait out its patience.
        if failures > 1:
            sys.exit("PROBE END")
    print(sh("journalctl -b --no-pager -o short-monotonic -u edgeloc"))
    if checks is BOOTS[-1]:
        print("PROBE END")


if __name__ == "__main__":
    main()

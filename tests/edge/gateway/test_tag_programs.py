"""The programs in examples/, with stand-ins for their radios, and a real broker."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from edgeloc import parse_scan

EXAMPLES = Path(__file__).parents[3] / "examples"
PASSWORD = "pässword of the tag"
# Enough access points that MQTT needs two bytes for the length.
READINGS = {f"02:00:00:00:00:{n:02x}": -40 - n for n in range(40)}

# This radio takes its scans from a file, and repeats the last.
NETWORK = """
import binascii, json
STA_IF = 0

class WLAN:
    def __init__(self, interface):
        self.on, self.joined, self.scans = False, False, json.load(open("scans.json"))
    def active(self, on):
        self.on, self.joined = on, False
    def connect(self, name, password):
        print("radio: joining")
        self.joined = self.on and (name, password) == ("home", "wifi secret")
    def isconnected(self):
        return self.joined
    def status(self):
        return 202
    def scan(self):
        scan = self.scans.pop(0) if len(self.scans) > 1 else self.scans[0]
        if scan == "drop":
            self.joined = False
            raise OSError("Wifi Not Connected")
        if scan == "fault":
            raise RuntimeError("Wifi Unknown Error 0x0102")
        return [(b"\\xff\\"", binascii.unhexlify(a.replace(":", "")), 6, dbm, 3, False) for a, dbm in scan]
"""
BOOT = """
import sys, time

class WDT:
    def __init__(self, timeout): pass
    def feed(self): pass

class machine:
    WDT = WDT
    unique_id = lambda: b"\\1\\2\\3\\4\\5\\6"

class quick_time:
    ticks_ms, ticks_diff = time.ticks_ms, time.ticks_diff
    sleep = lambda seconds, sleep=time.sleep: sleep(seconds / 200)

sys.modules.update(machine=machine, time=quick_time)
import main
"""


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@pytest.fixture
def start_broker(mosquitto, tmp_path):
    """A broker on which the tag may write only its own topic."""
    users, rules = tmp_path / "users", tmp_path / "rules"
    users.write_text(f"küche:{PASSWORD}\nreader:secret\n", "utf-8")
    subprocess.run(["mosquitto_passwd", "-U", users], check=True, capture_output=True)
    rules.write_text("user reader\ntopic read #\npattern write edgeloc/%u/scan\n")
    return lambda: mosquitto.start(f"password_file {users}", f"acl_file {rules}")


@pytest.fixture
def heard(start_broker, listen):
    start_broker()
    listener = listen(login=("reader", "secret"))
    return lambda: listener.on("edgeloc/küche/scan")


@pytest.fixture
def run(tmp_path):
    """Starts a tag, and gives a function that reads its log."""
    processes, log = [], tmp_path / "tag.log"

    def start(*command, **environment):
        with log.open("w") as output:
            options = {"cwd": tmp_path, "env": os.environ | environment, "start_new_session": True}
            processes.append(subprocess.Popen(command, stdout=output, stderr=output, **options))
        return lambda: log.read_text("utf-8")

    yield start
    for process in processes:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        assert "secret" not in log.read_text("utf-8") and "ssword of" not in log.read_text("utf-8")


@pytest.fixture
def esp32(tmp_path, mosquitto, run):
    need("micropython")

    def start(*scans, **changes):
        settings = {"NAME": "küche", "USERNAME": "küche", "PASSWORD": PASSWORD, "WIFI_NAME": "home"}
        settings |= {"WIFI_PASSWORD": "wifi secret", "BROKER": "127.0.0.1", "PORT": mosquitto.port}
        shutil.copytree(EXAMPLES / "esp32", tmp_path, dirs_exist_ok=True)
        with (tmp_path / "settings.py").open("a", encoding="utf-8") as file:
            file.writelines(f"{name} = {value!r}\n" for name, value in (settings | changes).items())
        (tmp_path / "network.py").write_text(NETWORK)
        (tmp_path / "scans.json").write_text(json.dumps([*scans, list(READINGS.items())]))
        return run("micropython", "-c", BOOT)

    return start


def test_esp32_publishes_scans_through_faults_of_its_radio(esp32, heard, eventually):
    close = [("02:00:00:00:00:01", 3), ("02:00:00:00:00:01", -50)]
    log = esp32("fault", [], close, "drop")
    eventually(lambda: len(heard()) >= 2)
    assert [parse_scan(scan).readings for scan in heard()[:2]] == [{"02:00:00:00:00:01": 0}, READINGS]
    assert log().count("radio: joining") >= 2


def test_esp32_carries_on_when_the_broker_returns(esp32, heard, mosquitto, start_broker, eventually):
    log = esp32()
    eventually(heard)
    mosquitto.stop()
    eventually(lambda: "publishing to the broker failed" in log() and log().count("radio: joining") >= 2)
    before = len(heard())
    start_broker()
    eventually(lambda: len(heard()) > before)


def test_esp32_gives_up_on_a_broker_that_stops_answering(esp32, eventually):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        log = esp32(PORT=server.getsockname()[1])
        with server.accept()[0] as link:
            link.sendall(b"\x20\2\0\0")  # It accepts the connection, and then acknowledges nothing.
            eventually(lambda: "publishing to the broker failed" in log())


@pytest.mark.parametrize("setting", ["PASSWORD", "WIFI_PASSWORD", "NAME"])
def test_esp32_names_a_wrong_setting(esp32, heard, eventually, setting):
    log = esp32(**{setting: "wrong/secret"})
    eventually(lambda: f" {setting}" in log())
    assert not heard()


def listing(stamp, level):
    return json.dumps([{"bssid": "02:00:00:00:00:01", "rssi": level, "ssid": "$(x) %s", "timestamp": stamp}])


@pytest.fixture
def termux(tmp_path, mosquitto, run):
    need("jq", "mosquitto_pub", "timeout")

    def start(*looks):
        """Each look is a shell command that stands in for termux-wifi-scaninfo. The last one repeats."""
        folder = tmp_path / "bin"
        folder.mkdir()
        commands = {
            "termux-wifi-scaninfo": "read n <turn; [ -e look$((n + 1)) ] && echo $((n + 1)) >turn; sh look$n",
            "termux-wake-lock": "",
            "termux-wake-unlock": "",
            "date": "cat clock",
            "sleep": f"exec {shutil.which('sleep')} 0.02",
        }
        for name, body in commands.items():
            (folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (folder / name).chmod(0o755)
        files = {f"look{n}": look for n, look in enumerate(looks)} | {"turn": "0", "clock": "1700000000"}
        files["mosquitto_pub"] = f"-h 127.0.0.1\n-p {mosquitto.port}\n-u küche\n-P {PASSWORD}"
        for name, text in files.items():
            (tmp_path / name).write_text(f"{text}\n", "utf-8")
        path = f"{folder}{os.pathsep}{os.environ['PATH']}"
        return run("sh", EXAMPLES / "termux/tag.sh", "küche", PATH=path, XDG_CONFIG_HOME=str(tmp_path))

    return start


def test_termux_publishes_only_fresh_scans_and_no_names(termux, heard, eventually):
    old, first, slept, second = (f"echo '{listing(n, -n)}'" for n in (10, 20, 30, 40))
    faults = ["""echo '{"API_ERROR": "Location needs to be enabled"}'""", "echo []", "exit 1"]
    log = termux(old, old, first, first, *faults, first, f"echo 1700009999 > clock; {slept}", slept, second)
    eventually(lambda: len(heard()) >= 2)
    assert [list(parse_scan(scan).readings.values()) for scan in heard()] == [[-20], [-40]]
    assert '"ssid"' not in heard()[0] and heard()[0].count("\n") <= 1
    assert log().count("switch on Wi-Fi and location") == log().count("no answer from Termux:API") == 1


def test_termux_carries_on_when_the_broker_returns(termux, heard, mosquitto, start_broker, eventually):
    mosquitto.stop()
    log = termux("""echo >> ticks; echo '[{"bssid": "x", "timestamp": '$(wc -l < ticks)'}]'""")
    eventually(lambda: "publishing failed" in log())
    start_broker()
    eventually(heard)

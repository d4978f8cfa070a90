"""An edgeloc tag for an ESP32 with MicroPython. It publishes each Wi-Fi scan for a gateway to locate."""

import binascii
import json
import socket
import struct
import time

import machine
import network
import settings

JOIN_SECONDS = 20
BROKER_SECONDS = 5
FAILURES_BEFORE_REJOINING = 3
WATCHDOG_SECONDS = 120

CONNECT, CONNACK, PUBLISH_QOS_1, PUBACK = 0x10, 0x20, 0x32, 0x40
CLEAN_SESSION, HAS_LOGIN = 0x02, 0xC0


class Broker:
    """Enough of MQTT 3.1.1 to publish. The firmware's umqtt can wait for ever on a link that has died."""

    def __init__(self):
        self._link = None

    def publish(self, topic, payload):
        if not self._link:
            self._connect()
        # One message is in flight at a time, so each may have the packet id 1.
        self._exchange(PUBLISH_QOS_1, _field(topic) + b"\0\1" + payload.encode(), PUBACK)

    def close(self):
        if self._link:
            self._link.close()
        self._link = None

    def _connect(self):
        address = socket.getaddrinfo(settings.BROKER, settings.PORT, socket.AF_INET)[0][-1]
        self._link = socket.socket()
        self._link.settimeout(BROKER_SECONDS)
        self._link.connect(address)
        login = _field(settings.USERNAME) + _field(settings.PASSWORD) if settings.USERNAME else b""
        flags = CLEAN_SESSION | (HAS_LOGIN if login else 0)
        keepalive = min(int(2 * settings.INTERVAL) + 60, 0xFFFF)
        client = "edgeloc" + binascii.hexlify(machine.unique_id()).decode()
        header = _field("MQTT") + struct.pack("!BBH", 4, flags, keepalive)
        if code := self._exchange(CONNECT, header + _field(client) + login, CONNACK)[3]:
            raise OSError(f"it refused the connection with code {code}; check USERNAME and PASSWORD")

    def _exchange(self, kind, body, expected):
        head, size = bytearray([kind]), len(body)
        while size > 0x7F:
            head.append(size & 0x7F | 0x80)
            size >>= 7
        head.append(size)
        packet = bytes(head) + body
        answer = self._link.write(packet) == len(packet) and self._link.read(4)
        if not answer or len(answer) < 4 or answer[0] != expected:
            raise OSError("it hung up, or does not speak plain MQTT on this PORT")
        return answer


def _field(text):
    data = text.encode()
    return struct.pack("!H", len(data)) + data


def join(radio):
    # The radio may still be busy with an earlier attempt, and only switching it off is sure to end that.
    radio.active(False)
    radio.active(True)
    radio.connect(settings.WIFI_NAME, settings.WIFI_PASSWORD)
    for _ in range(JOIN_SECONDS):
        time.sleep(1)
        if radio.isconnected():
            return
    raise OSError(f"status {radio.status()}; check WIFI_NAME and WIFI_PASSWORD, and that it has 2.4 GHz")


def scan(radio):
    """Levels by address. The networks' names are not needed, so they stay on the board."""
    readings = {}
    for entry in radio.scan():
        address, level = binascii.hexlify(entry[1], ":").decode(), entry[3]
        # A very close access point can read above 0 dBm, which the gateway would refuse.
        readings[address] = min(max(level, readings.get(address, level)), 0)
    if not readings:
        # The tag is connected, so it can hear at least its own access point.
        raise OSError("it heard nothing")
    return readings


def main():
    if not settings.NAME or any(character in settings.NAME for character in "/+#%"):
        raise ValueError("NAME in settings.py must be a name without /, +, # or %")
    watchdog = machine.WDT(timeout=int(1000 * (WATCHDOG_SECONDS + settings.INTERVAL)))
    radio, broker = network.WLAN(network.STA_IF), Broker()
    failures, last_report = 0, None
    while True:
        watchdog.feed()
        start = time.ticks_ms()
        try:
            step = "joining the Wi-Fi"
            # An ESP32 clings to an access point that is too faint to carry data. Rejoining finds another.
            if not radio.isconnected() or failures >= FAILURES_BEFORE_REJOINING:
                failures = 0
                broker.close()
                join(radio)
            step = "scanning"
            readings = scan(radio)
            step = "publishing to the broker"
            # A scan that fails to go is dropped: sent later, it would put the tag where it no longer is.
            broker.publish(f"edgeloc/{settings.NAME}/scan", json.dumps({"readings": readings}))
            failures, report = 0, "publishing scans"
        except (OSError, RuntimeError) as error:  # The Wi-Fi driver raises both.
            broker.close()
            failures, report = failures + 1, f"{step} failed: {error}"
        if report != last_report:
            print(report)
        last_report = report
        time.sleep(max(0, settings.INTERVAL - time.ticks_diff(time.ticks_ms(), start) / 1000))


main()

"""Prints a list of networks as each tool does, with that tool's treatment of SSIDs."""

import json
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True)
class Network:
    bssid: str
    dbm: int
    ssid: bytes = b"depot"

    @property
    def name(self):
        """The SSID as raw bytes inside text."""
        return self.ssid.decode(errors="surrogateescape")

    @property
    def escaped(self):
        return "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02x}" for b in self.ssid)

    @property
    def percent(self):
        """NetworkManager's rule."""
        return 100 - int(100 * abs(self.dbm + 40) / 60)


def iw(networks):
    return "".join(
        f"BSS {n.bssid}(on wlan0)\n\tlast seen: 12.345s [boottime]\n\tfreq: 2412.0\n"
        f"\tsignal: {n.dbm}.00 dBm\n\tlast seen: 20 ms ago\n\tSSID: {n.escaped}\n"
        "\tCountry: FR\n\t\tChannels [1 - 13] @ 20 dBm\n\tBSS Load:\n\t\t * station count: 2\n"
        for n in networks
    )


def iwlist(networks):
    return "wlan0     Scan completed :\n" + "".join(
        f"          Cell {i:02} - Address: {n.bssid.upper()}\n"
        f'                    ESSID:"{n.escaped}"\n'
        f"                    Quality=40/70  Signal level={n.dbm} dBm  Noise level=-95 dBm\n"
        "                    Extra: Last beacon: 40ms ago\n"
        for i, n in enumerate(networks, 1)
    )


def iwinfo(networks):
    return "".join(
        f'Cell {i:02} - Address: {n.bssid.upper()}\n          ESSID: "{n.name}"\n'
        f"          Mode: Master  Channel: 6\n          Signal: {n.dbm} dBm  Quality: 40/70\n\n"
        for i, n in enumerate(networks, 1)
    )


def wpa_cli(networks):
    rows = "".join(f"{n.bssid}\t2412\t{n.dbm}\t[ESS]\t{n.escaped}\n" for n in networks)
    return "Selected interface 'wlan0'\nbssid / frequency / signal level / flags / ssid\n" + rows


def netsh(networks):
    return "\r\nNom de l'interface : Wi-Fi\r\n\r\n" + "".join(
        f"SSID {i} : {n.name}\r\n    Type de réseau          : Infrastructure\r\n"
        f"    BSSID 1                 : {n.bssid}\r\n         Signal             : {2 * (n.dbm + 100)}%  \r\n"
        "         Utilisation du canal : 33 (12 %)\r\n\r\n"
        for i, n in enumerate(networks, 1)
    )


def esp_at(networks):
    rows = "".join(f'+CWLAP:(3,"{n.name}",{n.dbm},"{n.bssid}",6,-1,-1,4,4,7,0)\r\n' for n in networks)
    return f"AT+CWLAP\r\n{rows}\r\nOK\r\n"


def airport(networks):
    rows = "".join(f"{n.name:>32} {n.bssid} {n.dbm:<4} 36,+1   Y  NL WPA2(PSK/AES/AES)\n" for n in networks)
    return f"{'SSID':>32} BSSID             RSSI CHANNEL HT CC SECURITY (auth/unicast/group)\n{rows}"


def esphome(networks):
    return "[08:02:11][D][wifi:482]: Found networks:\n" + "".join(
        f"[08:02:11][I][wifi:443]: - '{n.name}' ({n.bssid.upper()}) ▂▄▆█\n"
        f"[08:02:11][D][wifi:444]:     Channel: 6\n[08:02:11][D][wifi:445]:     RSSI: {n.dbm} dB\n"
        for n in networks
    )


def _terse(rows):
    return "".join(
        ":".join(str(cell).replace("\\", "\\\\").replace(":", "\\:") for cell in row) + "\n" for row in rows
    )


def nmcli_terse(networks):
    return _terse(
        (" ", n.bssid.upper(), n.name, "Infra", 11, "130 Mbit/s", n.percent, "▂▄__", "WPA2") for n in networks
    )


def nmcli_terse_chosen(networks):
    return _terse(("no", n.name, n.bssid.upper(), 11, "2462 MHz", n.percent, "WPA2") for n in networks)


def nmcli_terse_ssid_first(networks):
    """nmcli makes an SSID a C string in UTF-8, so its output cannot start as UTF-16 does."""
    names = [n.ssid.decode(errors="replace").partition("\0")[0] for n in networks]
    return _terse((name, n.bssid.upper(), n.percent) for name, n in zip(names, networks, strict=True))


def _table(rows):
    def width(cell):
        return sum(
            2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in str(cell)
        )

    widths = [max(map(width, column)) + 2 for column in zip(*rows, strict=True)]
    return "".join(
        "".join(f"{cell}{' ' * (size - width(cell))}" for cell, size in zip(row, widths, strict=True)) + "\n"
        for row in rows
    )


def nmcli_table(networks):
    header = ("IN-USE", "BSSID", "SSID", "MODE", "CHAN", "RATE", "SIGNAL", "BARS", "SECURITY")
    rows = [
        ("", n.bssid.upper(), n.name or "--", "Infra", 11, "130 Mbit/s", n.percent, "▂▄__", "WPA1 WPA2")
        for n in networks
    ]
    return _table([header, *rows])


def nmcli_table_chosen(networks):
    rows = [(n.name or "--", n.bssid.upper(), n.percent, 11) for n in networks]
    return _table([("SSID", "BSSID", "SIGNAL", "CHAN"), *rows])


def nmcli_with(fields, terse):
    """A printer for ``nmcli -f FIELDS``."""
    names = fields.split(",")

    def printer(networks):
        rows = []
        for n in networks:
            ssid = n.ssid.decode(errors="replace").partition("\0")[0] or ("" if terse else "--")
            cells = {"IN-USE": " ", "BSSID": n.bssid.upper(), "SSID": ssid, "SIGNAL": n.percent}
            rows.append([(cells | {"CHAN": 11, "FREQ": "2462 MHz"})[name] for name in names])
        return _terse(rows) if terse else _table([names, *rows])

    printer.__name__ = f"nmcli_{'terse' if terse else 'table'}_{fields}"
    return printer


def _json(value):
    return json.dumps(value, indent=1, ensure_ascii=False)


def termux(networks):
    return _json([{"bssid": n.bssid, "rssi": n.dbm, "ssid": n.name, "timestamp": 9000} for n in networks])


def ubus(networks):
    return _json({"results": [{"ssid": n.name, "bssid": n.bssid, "signal": n.dbm % 2**32} for n in networks]})


def jc(networks):
    first, *rest = networks
    return _json(
        [
            {"bssid": first.bssid, "ssid": first.name, "signal_dbm": float(first.dbm), "last_seen_ms": 20},
            *({"bssid": n.bssid, "wps_signal": f"{n.dbm}.00 dBm", "wps_ssid": n.name} for n in rest),
        ]
    )


def geolocation(networks):
    points = [{"macAddress": n.bssid, "signalStrength": n.dbm, "ssid": n.name} for n in networks]
    return _json({"cellTowers": [{"cellId": 7, "signalStrength": -60}], "wifiAccessPoints": points})


def find3(networks):
    return _json({"d": "tag", "s": {"wifi": {n.bssid: n.dbm for n in networks}}, "gps": {}})


def native(networks):
    return _json({"readings": {n.bssid: n.dbm for n in networks}})


PRINTERS = [
    *(iw, iwlist, iwinfo, wpa_cli, netsh, esp_at),
    *(nmcli_terse, nmcli_terse_chosen, nmcli_terse_ssid_first, nmcli_table, nmcli_table_chosen),
    *(airport, esphome),
    *(termux, ubus, jc, geolocation, find3, native),
]
NETWORKS = [Network(f"02:00:5e:10:00:0{n}", dbm) for n, dbm in zip("1ab", (-52, -67, -88), strict=True)]
READINGS = {network.bssid: network.dbm for network in NETWORKS}


def printed(printer, networks=NETWORKS):
    return printer(networks).encode(errors="surrogateescape")

"""The settings of ``edgeloc watch``, and the TOML file that holds them."""

import json
import os
import re
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Self, TypeVar
from urllib.parse import unquote, urlsplit

from edgeloc.capture import Radios
from edgeloc.errors import EdgelocError, ScanError

PASSWORD_VARIABLE = "EDGELOC_MQTT_PASSWORD"
MAX_NAME_LENGTH = 128
SERVICE_SCANS = PurePosixPath("/var/lib/edgeloc-scans")
"""The folder in which the installed service may keep scans."""

_MAX_FILE_BYTES = 65535  # also the longest password that MQTT carries
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_DAY = 86400
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_PATHS = ("model", "ca_file", "password_file", "keep_scans", "tag_file")
_PASSWORD_HINT = f"put the password in a file and name it with --password-file, or set {PASSWORD_VARIABLE}"


class SettingsError(EdgelocError, ValueError):
    """A setting is malformed, or contradicts another."""


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    username: str | None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, kw_only=True)
class BrokerSettings:
    """How to reach a broker. A command that needs no model takes these alone."""

    mqtt: str | None = None
    """The broker: ``mqtt://host[:port]``, or ``mqtts://host[:port]`` for TLS."""
    ca_file: Path | None = None
    """The authorities to trust for TLS, in place of the system's."""
    username: str | None = None
    password_file: Path | None = None

    def __post_init__(self) -> None:
        broker = self.broker
        for name in ("ca_file", "username", "password_file"):
            _require(broker or not getattr(self, name), f"{name} needs a broker: add --mqtt mqtt://HOST")
        _require(
            not self.ca_file or (broker and broker.tls),
            "ca_file is for TLS, but mqtt:// is not encrypted: write the broker as mqtts://HOST",
        )
        _require(
            not self.password_file or (broker and broker.username),
            "password_file needs a user name: add --username",
        )
        _require_name("username", self.username)

    @classmethod
    def from_given(cls, given: dict[str, Any]) -> Self:
        """From the options and keys that the user set."""
        return cls(**given)

    @property
    def broker(self) -> Broker | None:
        """No message here repeats the URL, since a mistyped one may hold a password."""
        if self.mqtt is None:
            return None
        usage = "mqtt must be a URL such as mqtt://HOST, or mqtts://HOST:8883 for TLS"
        login = self.mqtt.split("://")[-1].rpartition("@")[0]
        _require(":" not in login, f"other users can read a password in the URL: {_PASSWORD_HINT}")
        try:
            url = urlsplit(self.mqtt.strip())
            host, port = url.hostname or "", url.port
            host.encode("idna")
        except ValueError:
            raise SettingsError(usage) from None
        _require(url.scheme in _PORTS and host and " " not in host and port != 0, usage)
        _require(url.path in ("", "/") and not url.query and not url.fragment, usage)
        username = self.username or unquote(url.username or "") or None
        return Broker(host, port or _PORTS[url.scheme], url.scheme == "mqtts", username)

    def read_password(self) -> bytes | None:
        """From ``password_file``, without the white space around it, else from the environment."""
        if self.password_file is None:
            return os.fsencode(os.environ.get(PASSWORD_VARIABLE, "")) or None
        password = _read_text(self.password_file).strip()
        _require(
            password and "\n" not in password, f"{self.password_file}: it must hold one line, the password"
        )
        return password.encode()


@dataclass(frozen=True)
class ListenSettings(BrokerSettings):
    """Each field is an option of ``listen`` and a key of its config file."""

    device: str | None = None
    adapter: str | None = None
    tag_file: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_name("device", self.device)
        _require_name("adapter", self.adapter)


@dataclass(frozen=True)
class Settings(BrokerSettings):
    """Each field is an option of ``watch`` and a key of its config file. None of them is a secret."""

    needs_source: ClassVar[bool] = True
    """False in the settings of a program that brings sources of its own."""

    model: Path | None = None
    device: str | None = None
    """The gateway's name. None stands for a name made from its hardware, on the gateway itself."""
    interface: str | None = None
    interval: float = 10.0
    """Seconds between the starts of two scans. A scan takes the radio off its channel for about three."""
    tags: bool = False
    """Also locate the scans that tags publish."""
    radio: bool = True
    """Scan with the gateway's own radio."""
    timeout: float = 60.0
    """Seconds of silence after which a device is unknown."""
    queue: int = 10_000
    """How many fixes may wait for the broker."""
    discovery: bool = True
    """Announce devices to Home Assistant."""
    keep_scans: Path | None = None
    """The file in which to keep a sample of the scans, for ``health`` and ``train --recent``."""
    receivers: bool = False
    """Also locate the tags that fixed receivers hear."""
    tag_file: Path | None = None
    """The file that names Bluetooth tags."""
    listen: bool = False
    """Be a receiver."""
    ble: bool = False
    """Hear fixed beacons in the gateway's own scans."""
    wifi: bool = True
    adapter: str | None = None

    @classmethod
    def from_given(cls, given: dict[str, Any]) -> Self:
        """A receiver, or a gateway for receivers, stays where it is, so it scans only if asked to."""
        if given.get("ble") or given.get("receivers") or given.get("listen"):
            given = {"radio": bool(given.get("ble"))} | given
        return cls(**given)

    @property
    def only_listens(self) -> bool:
        """It is a receiver that locates nothing, and so needs no model."""
        return self.listen and self.needs_source and not (self.radio or self.tags or self.receivers)

    @property
    def radios(self) -> Radios:
        return Radios(
            self.interface, self.ble, self.wifi, self.adapter if self.ble or not self.listen else None
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self.broker or not self.tags, "tags needs a broker: add --mqtt mqtt://HOST")
        self._check_bluetooth()
        _require(
            self.radio or self.tags or self.receivers or self.listen or not self.needs_source,
            "with no radio and no tags there is nothing to locate: add --tags or --receivers",
        )
        _require(0 <= self.interval <= _DAY, f"interval must be from 0 to {_DAY} seconds")
        _require(0 < self.timeout <= 7 * _DAY, f"timeout must be above 0 and at most {7 * _DAY} seconds")
        _require(
            not self.radio or self.interval < self.timeout,
            f"with a timeout of {self.timeout:g} s the gateway would be unknown between its own scans: "
            f"make --timeout a few times the --interval of {self.interval:g} s",
        )
        _require(1 <= self.queue <= 1_000_000, "queue must be from 1 to 1000000 fixes")
        _require_name("device", self.device)
        _require_name("interface", self.interface)

    def to_toml(self) -> str:
        """The text of a config file that gives these settings."""
        lines = ["# Settings for `edgeloc watch --config FILE`. `edgeloc watch --help` explains each."]
        for name, value in vars(self).items():
            if value is not None:
                plain = value.as_posix() if name in _PATHS else value
                lines.append(f"{name} = {json.dumps(plain, ensure_ascii=False)}")
        return "\n".join(lines) + "\n"

    def _check_bluetooth(self) -> None:
        for name in ("receivers", "listen"):
            _require(self.broker or not getattr(self, name), f"{name} needs a broker: add --mqtt mqtt://HOST")
        _require(
            not (self.only_listens and (self.model or self.keep_scans)),
            "a receiver uses no model and keeps no scans: leave those out, or add --receivers to locate too",
        )
        _require(
            self.tag_file or not self.listen or not self.needs_source,
            "listen passes on only named tags: add --tag-file",
        )
        _require(
            self.receivers or self.listen or not self.tag_file or not self.needs_source,
            "tag_file names the tags that receivers hear: add --receivers or --listen",
        )
        _require(
            self.radio or not self.ble,
            "ble is for the gateway's own scans: in place of --no-radio, write --no-wifi",
        )
        _require_name("adapter", self.adapter)
        try:
            _ = self.radios
        except ScanError as error:
            raise SettingsError(str(error)) from None


Kind = TypeVar("Kind", bound=BrokerSettings)


def read_settings(path: Path, **overrides: Any) -> Settings:
    """A config file's settings, with some replaced. Its relative paths start at its own folder."""
    return read_settings_as(Settings, path, overrides)


def read_settings_as(kind: type[Kind], path: Path, overrides: dict[str, Any]) -> Kind:
    try:
        table = tomllib.loads(_read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(
            f'{path}: {error}; write one setting a line, such as device = "cart-3"'
        ) from error
    try:
        written = {key.replace("-", "_"): value for key, value in table.items()}
        values = {name: _typed(kind, name, value, path.parent) for name, value in written.items()}
        return kind.from_given(values | overrides)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def _typed(kind: type[BrokerSettings], name: str, value: object, folder: Path) -> Any:
    defaults = {field.name: field.default for field in fields(kind)}
    _require(name != "password", f"a config file holds no password: {_PASSWORD_HINT}")
    _require(name in defaults, f"there is no setting {name!r:.40}; the settings are {', '.join(defaults)}")
    match defaults[name]:
        case bool():
            _require(type(value) is bool, f"{name} must be true or false, without quotes")
        case int():
            _require(type(value) is int, f"{name} must be a whole number, without quotes")
        case float():
            _require(type(value) in (int, float), f"{name} must be a number of seconds, without quotes")
        case _:
            _require(
                type(value) is str and not _CONTROL.search(value),
                f"{name} must be one line of text in quotes",
            )
    return folder / os.path.expanduser(str(value)) if name in _PATHS else value


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        _require(len(content) <= _MAX_FILE_BYTES, f"{path}: the file is over the limit of 64 KiB")
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise SettingsError(f"{path}: cannot read it: {error.strerror or error}") from error
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: the text is not UTF-8; save it as UTF-8") from None


def _require_name(setting: str, text: str | None) -> None:
    _require(
        text is None or (text.strip() and not _CONTROL.search(text) and len(text) <= MAX_NAME_LENGTH),
        f"{setting} must be 1 to {MAX_NAME_LENGTH} printable characters",
    )


def _require(condition: object, message: str) -> None:
    if not condition:
        raise SettingsError(message)

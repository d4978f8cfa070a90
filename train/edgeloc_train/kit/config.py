"""Changing some settings in a config file, while its other lines and its comments stay."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*=""")


def read_table(config: bytes) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in tomllib.loads(_text(config)).items()}


def with_settings(config: bytes, changes: Mapping[str, Any]) -> bytes:
    """A change to None removes the setting. A config that has all the changes already is left as it is."""
    table = read_table(config)
    changes = {key: value for key, value in changes.items() if table.get(key) != value}
    if not changes:
        return config
    kept = [line for line in _text(config).rstrip().split("\n") if _key(line) not in changes]
    added = [
        f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in changes.items()
        if value is not None
    ]
    return "\n".join([*kept, *added, ""]).encode()


def _key(line: str) -> str | None:
    return found[1].replace("-", "_") if (found := _KEY.match(line)) else None


def _text(config: bytes) -> str:
    return config.decode(json.detect_encoding(config))

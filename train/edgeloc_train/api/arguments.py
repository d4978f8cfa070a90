"""Checks a caller's arguments, and words messages in their terms."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from edgeloc.errors import EdgelocError
from edgeloc_train.methods import TRAINERS
from edgeloc_train.readers import ReadOptions
from edgeloc_train.readers.columns import ROLES

_READING_CHOICES = {
    "signal": ("rssi", "csi"),
    "levels": ("dbm", "percent"),
    "coordinates": ("planar", "degrees", None),
    "dates": ("day-first", "month-first", "spreadsheet", "unix", None),
    "decimal": ("point", "comma", None),
}
_WORDS = [word for words in (*_READING_CHOICES.values(), TRAINERS) for word in words if word]
_WORDS += ["cp1252", "lightgbm", "xgboost", "catboost"]
_FLAG = re.compile(
    rf"(?<![\w'-])--(?P<name>{'|'.join(_READING_CHOICES)}|missing|ignore|encoding|method|learner|recent|unit|column)\b"
    rf"(?: (?:(?P<role>\w+)=NAME|(?P<word>{'|'.join(_WORDS)})\b|(?P<literal>'[^']*'|-?\d+(?:\.\d+)?)))?"
)
_SWITCH = re.compile(r"--(no-header|room-from-name)\b")


def reworded(message: str) -> str:
    """The readers and the training name command-line flags. Here each becomes its keyword argument."""
    return _FLAG.sub(_as_argument, _SWITCH.sub(lambda flag: f"{flag[1].replace('-', '_')}=True", message))


def _as_argument(flag: re.Match[str]) -> str:
    if flag["name"] == "column":
        return f'columns={{"{flag["role"]}": NAME}}' if flag["role"] else "`columns`"
    value = f'"{flag["word"]}"' if flag["word"] else flag["literal"]
    return f"{flag['name']}={value}" if value else f"`{flag['name']}`"


@contextmanager
def naming_arguments() -> Iterator[None]:
    try:
        yield
    except EdgelocError as error:
        error.args = (reworded(str(error)),)
        raise error from None


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    for name, value in arguments.items():
        if name not in ReadOptions.__dataclass_fields__:
            known = ", ".join(ReadOptions.__dataclass_fields__)
            raise TypeError(f"{name!r} is no label, and none of the options {known}")
        if name in _READING_CHOICES:
            check_choice(name, value, _READING_CHOICES[name])
    try:
        "".encode(arguments.get("encoding") or "utf-8")
    except LookupError:
        raise ValueError(f"encoding must be a name such as 'cp1252', not {arguments['encoding']!r}") from None
    columns = {role: str(name) for role, name in (arguments.get("columns") or {}).items()}
    for role in columns:
        check_choice("a key of columns", role, ROLES)
    lists = {name: _texts(arguments.get(name)) for name in ("ignore", "missing")}
    return ReadOptions(**{**arguments, "columns": columns, **lists})


def _texts(given: Any) -> tuple[str, ...]:
    """None, one value or several, which may be numpy's."""
    return () if given is None else tuple(map(str, given if pd.api.types.is_list_like(given) else [given]))

"""The options that choose this machine's radios."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from edgeloc.capture import Radios
from edgeloc.errors import ScanError

adapter_option = click.option(
    "--adapter", metavar="HCI", help="The Bluetooth adapter, such as hci1. Default: the first that is on."
)
tag_file_option = click.option(
    "--tag-file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A file that names your Bluetooth tags, with a line NAME = ID for each.",
)

_OPTIONS = (
    click.option(
        "--interface", metavar="IF", help="The Wi-Fi interface to scan with. Default: the first that works."
    ),
    click.option("--ble", is_flag=True, help="Use Bluetooth too."),
    click.option("--wifi/--no-wifi", default=True, help="With --no-wifi, --ble uses Bluetooth alone."),
    adapter_option,
)


def radio_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command one argument for them all: ``radios: Radios``."""

    @functools.wraps(command)
    def with_radios(interface: str | None, ble: bool, wifi: bool, adapter: str | None, **others: Any) -> None:
        try:
            radios = Radios(interface, ble, wifi, adapter)
        except ScanError as error:
            raise click.UsageError(str(error)) from error
        command(radios=radios, **others)

    decorated: Callable[..., None] = with_radios
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated

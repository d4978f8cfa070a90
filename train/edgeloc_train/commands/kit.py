"""``edgeloc kit``."""

from dataclasses import asdict
from pathlib import Path

import click

from edgeloc.cli.options import json_option
from edgeloc.cli.output import print_json, wants_json
from edgeloc.gateway.settings import Settings
from edgeloc.words import printable
from edgeloc_train.commands.kit_options import kit_options
from edgeloc_train.commands.progress import showing_progress
from edgeloc_train.kit.build import build_kit
from edgeloc_train.kit.summary import summarise


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@kit_options
@json_option
def command(folder: Path, settings: Settings, as_json: bool) -> None:
    """Build in DIR an offline installer for 64-bit Raspberry Pi OS, Bookworm or Trixie.

    The Pi will run `edgeloc watch` with these settings, or with --hub `edgeloc serve`. With --listen
    alone it is a Bluetooth receiver, and needs no model. Building downloads about 80 MB of wheels;
    installing needs no network.
    """
    with showing_progress() as progress:
        build_kit(folder, settings, progress)
    summary = summarise(folder)
    if wants_json(as_json):
        print_json(asdict(summary))
        return
    lines = summary.lines()
    if summary.device is not None:
        lines.append("For a fleet, leave --device out, or give it to `edgeloc flash --kit`.")
    for line in (*lines, "Copy the folder to a Pi, and run there: sudo sh install.sh"):
        click.echo(printable(line))

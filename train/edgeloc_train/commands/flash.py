"""``edgeloc flash``."""

from dataclasses import asdict
from pathlib import Path

import click

from edgeloc.cli.options import json_option
from edgeloc.cli.output import print_json, wants_json, warn
from edgeloc.gateway.settings import Settings
from edgeloc.words import printable
from edgeloc_train.commands.kit_options import kit_options
from edgeloc_train.commands.progress import showing_progress
from edgeloc_train.kit.boot import KIT_FOLDER
from edgeloc_train.kit.flash import flash
from edgeloc_train.kit.network import network_warning
from edgeloc_train.kit.summary import summarise


@click.command()
@click.argument("boot", metavar="BOOT_DIR", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--country", metavar="CODE", help="The Wi-Fi country, such as DE. Default: the one set in Imager."
)
@click.option(
    "--kit",
    type=click.Path(path_type=Path),
    help="Copy this folder from `edgeloc kit`; download nothing. Only --device may differ from its settings.",
)
@kit_options
@json_option
def command(boot: Path, country: str | None, kit: Path | None, settings: Settings, as_json: bool) -> None:
    """Put the installer on a card's mounted boot partition, so that the next boot installs and starts it.

    First write 64-bit Raspberry Pi OS to the card with Raspberry Pi Imager. Its customisation is kept.
    """
    if kit and settings != Settings(device=settings.device):
        raise click.UsageError(
            "a kit holds its own model and settings: give all but --device to `edgeloc kit`"
        )
    with showing_progress() as progress:
        country = flash(boot, kit or settings, country, settings.device, progress)
    if warning := network_warning(boot):
        warn(warning)
    summary = summarise(boot / KIT_FOLDER, boot)
    if wants_json(as_json):
        print_json(asdict(summary) | {"country": country})
        return
    ending = "Eject the card and boot the Pi. It installs edgeloc, then takes the kit off this partition."
    for line in (*summary.lines(), f"The Wi-Fi country is {country}.", ending):
        click.echo(printable(line))

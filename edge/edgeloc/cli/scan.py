"""``edgeloc scan``."""

from contextlib import closing

import click

from edgeloc.capture import Radios
from edgeloc.cli.inputs import read_inputs, report_errors
from edgeloc.cli.output import print_json, warn
from edgeloc.cli.radio_options import radio_options


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@radio_options
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def command(paths: tuple[str, ...], radios: Radios) -> None:
    """Scan live, or read a capture, and print Scan JSON.

    FILE is the output of iw, iwlist, iwinfo, nmcli, wpa_cli, netsh or AT+CWLAP, or the JSON of ubus,
    Termux, jc, FIND3 or a geolocation request. A lone - is standard input.
    """
    if paths and radios != Radios():
        option = "--interface" if radios.interface else "--ble"
        raise click.UsageError(f"{option} is for a live scan; leave it out, or leave out FILE")
    if not paths:
        with closing(radios.open(warn)) as scanner:
            print_json(scanner.scan().to_json())
    for scan in report_errors(read_inputs(paths)):
        print_json(scan.to_json())

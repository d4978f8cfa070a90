"""``edgeloc demo``."""

import shlex
from pathlib import Path

import click

from edgeloc.cli.card import print_card
from edgeloc.cli.options import json_option
from edgeloc.cli.output import print_fix, wants_json, warn
from edgeloc.formats import parse_scan
from edgeloc.lengths import Lengths
from edgeloc.locator import Locator
from edgeloc_train.commands.train import train_files
from edgeloc_train.methods.options import Options
from edgeloc_train.readers import ReadOptions
from edgeloc_train.simulation.demo import write_demo


@click.command("demo")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@json_option
def command(folder: Path, as_json: bool) -> None:
    """Simulate a building, write its survey and scan.json in DIR (default: here), train, and locate."""
    demo = write_demo(folder)
    warn(f"This building is simulated, and so is every figure below. Its survey is {demo.survey}.")
    manifest = train_files([demo.survey], ReadOptions(), Options(), demo.model)
    if not wants_json(as_json):
        print_card(manifest, demo.model, as_json)
    (x, y), zone = demo.true_position, demo.true_zone
    warn(f"{demo.scan} is from floor {zone.floor}, room {zone.room}, at x {x:.1f}, y {y:.1f}. Its fix:")
    print_fix(
        Locator.load(demo.model).locate(parse_scan(demo.scan.read_bytes())), as_json, Lengths.of(manifest)
    )
    there = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    warn(f"Next: {there}edgeloc evaluate {demo.test.name} --report report.html")

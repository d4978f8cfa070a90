"""``edgeloc inspect``."""

from pathlib import Path

import click

from edgeloc.cli.card import print_card
from edgeloc.cli.options import json_option, model_option
from edgeloc.model.file import find_model, read_model


@click.command("inspect")
@click.argument("file", metavar="[FILE]", required=False, type=click.Path(path_type=Path))
@model_option
@json_option
def command(file: Path | None, model_path: Path | None, as_json: bool) -> None:
    """Show a model's card: what it was trained on, and the accuracy to expect.

    FILE is the model, as with --model.
    """
    if file and model_path:
        raise click.UsageError("name the model once: as FILE, or with --model")
    path = find_model(file or model_path)
    print_card(read_model(path).manifest, path, as_json)

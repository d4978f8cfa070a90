"""``edgeloc export``."""

from pathlib import Path

import click

from edgeloc.cli.options import json_option, model_option
from edgeloc.cli.output import print_json, wants_json
from edgeloc.files import write_atomically
from edgeloc.model.file import find_model, read_model
from edgeloc.words import printable
from edgeloc_converters.standalone import export_standalone


@click.command()
@click.argument("path", metavar="OUT.onnx", type=click.Path(dir_okay=False, path_type=Path))
@model_option
@json_option
def command(path: Path, model_path: Path | None, as_json: bool) -> None:
    """Write a blend model as one ONNX file, which locates in any runtime without edgeloc."""
    if path.suffix.lower() != ".onnx":
        raise click.UsageError("the file to write must end in .onnx; name the model to read with --model")
    model = read_model(find_model(model_path))
    content = export_standalone(model)
    write_atomically(path, content)
    ids = model.manifest.access_points
    if wants_json(as_json):
        print_json({"path": str(path), "bytes": len(content), "access_points": ids})
    else:
        click.echo(printable(f"Wrote {path} ({len(content) / 1e6:.1f} MB). It takes {len(ids):,} levels."))

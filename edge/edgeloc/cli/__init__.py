"""The ``edgeloc`` command. A subcommand's module is imported only when that subcommand is used."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from edgeloc import __version__
from edgeloc.errors import EdgelocError, MissingExtraError

_EDGE, _TRAIN = "edgeloc.cli", "edgeloc_train.commands"
_OBJECTS_BETWEEN_COLLECTIONS = {"predict": 100_000, "watch": 10_000, "serve": 10_000}
"""At Python's usual rate, the garbage collector runs many times during the imports, and finds little."""

# Each command is the function `command` in the module of its name, in this package.
_COMMANDS = {
    "demo": (_TRAIN, "Simulate a site, train on it and locate a scan."),
    "scan": (_EDGE, "Scan live, or read a capture, and print Scan JSON."),
    "survey": (_EDGE, "Append labelled scans to a survey."),
    "train": (_TRAIN, "Make a model file from surveys or anchors."),
    "predict": (_EDGE, "Locate scans."),
    "watch": (_EDGE, "Track continuously, and report over MQTT."),
    "rollback": (_EDGE, "Put back the model that `watch` used before."),
    "listen": (_EDGE, "Be a fixed Bluetooth receiver, and publish what named tags send."),
    "serve": (_EDGE, "Run the hub: a live map, surveying from a phone, and an HTTP API."),
    "backup": (_EDGE, "Write a hub's folder to one file, even while the hub runs."),
    "restore": (_EDGE, "Put a backup into a hub's folder."),
    "evaluate": (_TRAIN, "Score a model on labelled scans."),
    "compare": (_TRAIN, "Score the methods side by side."),
    "inspect": (_EDGE, "Show a model's card."),
    "health": (_EDGE, "Tell whether the site has changed since the survey."),
    "export": (_TRAIN, "Write a model as one ONNX file, for other runtimes."),
    "kit": (_TRAIN, "Build an offline installer for a Raspberry Pi."),
    "flash": (_TRAIN, "Put that installer on a card's boot partition."),
    "bench": (_EDGE, "Measure latency, memory and capacity on this device."),
    "doctor": (_EDGE, "Find why scanning or the model does not work here."),
}


def _exit_at_once(status: int) -> NoReturn:
    """Unloading numpy and onnxruntime takes a tenth of one `predict`, which has nothing to save."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # Each line was flushed when it was written, so a failure has been reported.
            stream.flush()
    os._exit(status)


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs as the whole program, so it may tune the process for the commands that locate."""
        if len(sys.argv) < 2 or sys.argv[1] not in _OBJECTS_BETWEEN_COLLECTIONS:
            return self.main(*args, **kwargs)
        # Importing numpy would start a thread for each core, and a scan's arrays are too small to use them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS[sys.argv[1]])
        try:
            return self.main(*args, **kwargs)
        except SystemExit as stop:
            if sys.argv[1] == "predict" and isinstance(stop.code, int):
                _exit_at_once(stop.code)
            raise
        finally:
            gc.freeze()  # The exit need not search every module for garbage.

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        package = _COMMANDS[cmd_name][0]
        try:
            command: click.Command = import_module(f"{package}.{cmd_name}").command
        except ModuleNotFoundError as error:
            if package == _EDGE:
                raise
            raise MissingExtraError(f"`edgeloc {cmd_name}` ({error})", "train") from error
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EdgelocError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error
        except MemoryError as error:
            raise click.ClickException("out of memory; use a smaller input or a larger machine") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="edgeloc")
def main() -> None:
    """Indoor positioning from Wi-Fi and Bluetooth: survey a site, train a model, locate scans."""

"""What the installed service runs. The kit's wheels, its unit and the installer's trial follow from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Service:
    command: str
    """The command of edgeloc that runs with ``--config``."""
    extras: tuple[str, ...]
    """The extras of edgeloc whose wheels the kit bundles."""
    modules: tuple[str, ...]
    """The installer imports these before it switches to the new program."""

    def fill(self, template: str) -> str:
        return template.replace("@COMMAND@", self.command).replace("@MODULES@", " ".join(self.modules))


WATCH = Service("watch", extras=("mqtt",), modules=("edgeloc.cli.watch", "paho.mqtt.client"))

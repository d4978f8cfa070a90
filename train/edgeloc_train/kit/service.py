"""What the installed service runs. The kit's wheels, its unit and the installer's trial follow from it."""

from dataclasses import dataclass, replace

from edgeloc.gateway.settings import Settings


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

    def suited_to(self, settings: Settings) -> "Service":
        """Only a kit that may hear Bluetooth, or resolve a key, carries the wheels for that."""
        if not (settings.ble or settings.listen or settings.receivers or settings.tag_file):
            return self
        bluetooth = ("edgeloc.capture.bluetooth.bluez", "edgeloc.capture.bluetooth.keys")
        return replace(self, extras=(*self.extras, "ble"), modules=(*self.modules, *bluetooth))


WATCH = Service("watch", extras=("mqtt",), modules=("edgeloc.cli.watch", "paho.mqtt.client"))

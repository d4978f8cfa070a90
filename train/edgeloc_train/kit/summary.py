"""What `kit` and `flash` tell the user about the kit that they wrote."""

from dataclasses import dataclass
from pathlib import Path

from edgeloc.gateway.settings import read_settings
from edgeloc.model.file import read_model
from edgeloc_train.kit.folder import CONFIG, MODEL, PASSWORD


@dataclass(frozen=True)
class Summary:
    kit: str
    model_id: str
    broker: str | None
    device: str | None
    """The device's name, or None if each Pi chooses its own."""
    tags: bool
    holds_password: bool

    def lines(self) -> list[str]:
        lines = [
            f"Wrote the kit to {self.kit}, with model {self.model_id}.",
            f"Fixes go to the broker at {self.broker}." if self.broker else "Fixes stay in the Pi's journal.",
        ]
        if self.device is not None:
            lines.append(f"Each Pi that installs it will be called {self.device}.")
        if self.tags:
            lines.append("Each Pi will answer every tag. Give --tags to one Pi on a broker.")
        if self.holds_password:
            lines.append("The kit holds the broker's password, so keep it private.")
        return lines


def summarise(kit: Path) -> Summary:
    settings = read_settings(kit / CONFIG)
    broker = str(settings.broker) if settings.broker else None
    model_id = read_model(kit / MODEL).manifest.model_id
    return Summary(str(kit), model_id, broker, settings.device, settings.tags, (kit / PASSWORD).exists())

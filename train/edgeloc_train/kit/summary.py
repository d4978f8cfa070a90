"""What `kit` and `flash` tell the user about the kit that they wrote."""

from dataclasses import dataclass
from pathlib import Path

from edgeloc.advertisement import KEY_PREFIX
from edgeloc.gateway.settings import read_settings
from edgeloc.model.file import read_model
from edgeloc.receiving.tags import read_tag_file
from edgeloc_train.kit.folder import CONFIG, MODEL, PASSWORD, TAGS


@dataclass(frozen=True)
class Summary:
    kit: str
    model_id: str | None
    """None for a receiver."""
    broker: str | None
    device: str | None
    """The device's name, or None if each Pi chooses its own."""
    tags: bool
    holds_password: bool
    receivers: bool
    holds_keys: bool

    def lines(self) -> list[str]:
        lines = (
            [f"Wrote the kit of a receiver to {self.kit}.", f"Packets go to the broker at {self.broker}."]
            if self.model_id is None
            else [
                f"Wrote the kit to {self.kit}, with model {self.model_id}.",
                f"Fixes go to the broker at {self.broker}."
                if self.broker
                else "Fixes stay in the Pi's journal.",
            ]
        )
        if self.device is not None:
            lines.append(f"Each Pi that installs it will be called {self.device}.")
        if self.tags:
            lines.append("Each Pi will answer every tag. Give --tags to one Pi on a broker.")
        if self.receivers:
            lines.append(
                "Each Pi will locate every tag. Give --receivers to one Pi, and --listen alone to the others."
            )
        if self.holds_keys:
            lines.append("The kit holds your tags' keys, so keep it private.")
        if self.holds_password:
            lines.append("The kit holds the broker's password, so keep it private.")
        return lines


def summarise(kit: Path) -> Summary:
    settings = read_settings(kit / CONFIG)
    broker = str(settings.broker) if settings.broker else None
    model_id = None if settings.only_listens else read_model(kit / MODEL).manifest.model_id
    holds_keys = (kit / TAGS).exists() and any(
        one.startswith(KEY_PREFIX) for one in read_tag_file(kit / TAGS)
    )
    return Summary(
        str(kit),
        model_id,
        broker,
        settings.device,
        settings.tags,
        (kit / PASSWORD).exists(),
        settings.receivers,
        holds_keys,
    )

"""A kit on a card's boot partition, to be installed by the next boot."""

from contextlib import suppress
from pathlib import Path

from edgeloc.gateway.settings import Settings
from edgeloc_train.kit.boot import KIT_FOLDER, BootPlan, plan_boot, remove_hook
from edgeloc_train.kit.build import make_kit
from edgeloc_train.kit.config import with_settings
from edgeloc_train.kit.folder import (
    CONFIG,
    SECRETS,
    Kit,
    check_destination,
    check_space,
    read_kit,
    wipe_secrets,
    write_kit,
    write_secret,
)
from edgeloc_train.methods.options import Progress, silent


def flash(
    boot: Path,
    source: Settings | Path,
    country: str | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> str:
    """Build a kit from settings, or copy one that is built already. Returns the card's Wi-Fi country.

    ``device`` names this card's Pi, whatever the kit says.
    """
    plan, folder = plan_boot(boot, country), boot / KIT_FOLDER
    check_destination(folder)
    kit = make_kit(source, progress) if isinstance(source, Settings) else read_kit(source)
    if device is not None:
        kit[CONFIG] = with_settings(kit[CONFIG], {"device": device})
    check_space(kit, folder)
    progress("Writing the kit")
    try:
        _write_card(boot, kit, plan)
    except BaseException:
        with suppress(OSError):
            _withdraw(boot)
        raise
    return plan.country


def _write_card(boot: Path, kit: Kit, plan: BootPlan) -> None:
    """The order keeps the card sound wherever a kill stops it.

    The hook is there only beside all of the kit's programs. A secret is there only beside the hook,
    whose script wipes it at the next boot.
    """
    _withdraw(boot)
    write_kit({name: content for name, content in kit.items() if name not in SECRETS}, boot / KIT_FOLDER)
    plan.apply()
    for name in SECRETS:
        if name in kit:
            write_secret(boot / KIT_FOLDER / name, kit[name])


def _withdraw(boot: Path) -> None:
    wipe_secrets(boot / KIT_FOLDER)
    remove_hook(boot)

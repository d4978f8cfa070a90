"""What nmcli's two layouts share."""

from edgeloc.errors import ScanError
from edgeloc.formats.sightings import Sighting, percentage, valid_address

UNCLEAR = (
    "cannot tell which of nmcli's columns are BSSID and SIGNAL; "
    "run `LC_ALL=C nmcli -f BSSID,SIGNAL device wifi list`"
)


def sighting(address: str, signal: str) -> Sighting:
    """The level is the exact inverse of NetworkManager's rule, which spans -100 to -40 dBm."""
    percent = percentage(signal)
    return Sighting(address, None if percent is None else 3 * percent // 5 - 100)


def refuse_invented(sightings: list[Sighting]) -> list[Sighting]:
    addresses = [address for one in sightings if (address := valid_address(one.address))]
    if addresses and all(address.startswith("00:01:02:") for address in addresses):
        raise ScanError("these BSSIDs are invented, since NetworkManager runs on iwd; scan with iw instead")
    return sightings

import pytest

from edgeloc import ScanError, parse_scan
from tests.edge.formats import printers

# Windows translates every word of the refusal but the address of the page in its settings.
REFUSALS = [
    "Network shell commands need location permission to access WLAN information.\r\n\r\n"
    "Here is the URI for the Location page in the Settings app:\r\nms-settings:privacy-location\r\n",
    "Interfaz : Wi-Fi\r\nSe necesita permiso de ubicación.\r\nstart ms-settings:privacy-location\r\n",
    "位置情報のアクセス許可が必要です: ms-settings:privacy-location\r\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refusal_for_want_of_location_permission_is_named_in_any_language(refusal, encoding):
    with pytest.raises(ScanError, match=r"location permission.*start ms-settings:privacy-location"):
        parse_scan(refusal.encode(encoding))


def test_a_listing_beside_those_words_is_still_read():
    listing = printers.netsh(printers.NETWORKS)
    assert parse_scan(listing + REFUSALS[0]) == parse_scan(listing)

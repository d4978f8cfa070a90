"""What fixed receivers report: the packets that they hear from tags, and their own state."""

from dataclasses import dataclass
from typing import Any

from edgeloc.packets.batteries import BatteryReading


@dataclass(slots=True, unsafe_hash=True)
class Packet:
    """What one fixed receiver heard of one tag.

    Only its parser and the station change it. Frozen, it would be four times as slow to build.
    """

    time: float | None
    """Unix seconds. A live packet is timed on arrival, since a receiver's clock may be wrong."""
    receiver: str
    """A normalised id. In a scan made of packets, it stands where an access point's id would."""
    device: str
    rssi: float
    """dBm."""

    def to_json(self) -> dict[str, Any]:
        record = {"time": self.time, "receiver": self.receiver, "device": self.device, "rssi": self.rssi}
        return {name: value for name, value in record.items() if value is not None}


@dataclass(slots=True, unsafe_hash=True)
class BatteryPacket(Packet):
    """A packet in which the tag told its battery. It is a class of its own, so a plain one costs no more."""

    battery: BatteryReading
    """It is left out of ``to_json``, since surveys and recordings have no use for it."""


def make_packet(
    time: float | None, receiver: str, device: str, rssi: float, battery: BatteryReading | None
) -> Packet:
    if battery is None:
        return Packet(time, receiver, device, rssi)
    return BatteryPacket(time, receiver, device, rssi, battery)


@dataclass(frozen=True, slots=True)
class ReceiverState:
    """Whether a receiver is listening, as published by itself or by its MQTT last will."""

    receiver: str
    online: bool

"""What a station tells its sinks."""

from concurrent.futures import Future
from dataclasses import dataclass, field

from edgeloc.clocks import Taken
from edgeloc.fix import Fix
from edgeloc.formats.records import ScanLabels
from edgeloc.gateway.devices import Device
from edgeloc.model.manifest import Manifest
from edgeloc.packets.packet import Packet, ReceiverState
from edgeloc.scan import Scan

NO_LABELS = ScanLabels()


@dataclass(slots=True)
class FixEvent:
    """A scan was answered, whether or not there is a model."""

    scan: Scan
    """With its sender's time, if any. One with a ``window`` and no ``beacons`` was joined from packets."""
    device: Device
    """The device's state after this scan. Its ``fix`` is the track's."""
    unsmoothed: Fix
    """The fix of this scan alone."""
    labels: ScanLabels = NO_LABELS
    """Where the sender says that the scan was taken."""
    is_repeat: bool = False
    """A live scan has the readings of the one before, so it came from a cache."""
    is_arrival: bool = False
    """The device was not online before."""
    taken: Taken | None = None
    """When the scan was really taken. None in a replay."""
    writes: list[Future[None]] = field(default_factory=list)
    """A sink that stores the scan adds its write here, and the sender's answer waits for it."""


class Sink:
    """Override what you need. The station's thread makes every call, so none may block, but where it says."""

    def start(self, live: bool) -> None:
        """The run begins. It is a replay unless ``live``."""

    def on_model(self, manifest: Manifest) -> None:
        """This model is now in use. The first one is announced too."""

    def on_packet(self, item: Packet | ReceiverState) -> None:
        """A live packet came, whether or not there is a model. It has the time of its arrival."""

    def on_packets(self, items: list[Packet | ReceiverState]) -> None:
        """Some live packets came. Override this in place of ``on_packet`` to take them together."""
        if type(self).on_packet is not Sink.on_packet:
            for item in items:
                self.on_packet(item)

    def on_fix(self, event: FixEvent) -> None:
        """A scan was answered."""

    def on_silence(self, device: Device) -> None:
        """A device fell silent, and ``device.fix`` is the ``unknown`` fix that says so."""

    def on_erased(self, device: Device) -> None:
        """A device's places have been erased. Unless it is online, it has left the table too."""

    def on_deleted(self, name: str) -> None:
        """The user has deleted a device, so nothing of it may stay. Any ``on_erased`` has come first."""

    def announce(self, name: str) -> None:
        """What is published about a device, beside its fix, has changed. Any thread may call this."""

    def on_clock_set(self, seconds: float) -> None:
        """The wall clock was set forward by that much, or back. The table of devices has the new dates."""

    def flush(self) -> None:
        """A batch has ended, so a sink that gathers fixes passes them on. In a replay it may block."""

    def tick(self) -> None:
        """Called about once a second."""

    def wait_for_room(self) -> None:
        """Called before each scan of a replay. It may block, to slow the replay to this sink's pace."""

    def close(self) -> bool:
        """The run has ended. It may block for a few seconds. False if something was lost."""
        return True

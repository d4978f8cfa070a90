"""What the gateway tells the broker: fixes, availability and Home Assistant's discovery."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable

from edgeloc.fix import Fix
from edgeloc.gateway.inbox import Delivery
from edgeloc.gateway.mqtt.connection import Connection
from edgeloc.gateway.mqtt.discovery import discovery_messages
from edgeloc.gateway.mqtt.outbox import Message, Outbox
from edgeloc.gateway.mqtt.topics import short_name, topic
from edgeloc.gateway.settings import Broker, Settings
from edgeloc.model.manifest import Manifest
from edgeloc.tracking import MAX_DEVICES

_PATIENCE = 3.0
"""Seconds that the end of a run waits for a broker that acknowledges nothing."""


class Reporter:
    def __init__(
        self,
        settings: Settings,
        broker: Broker,
        gateway: str,
        manifest: Manifest,
        on_delivery: Callable[[Delivery], None] | None = None,
    ) -> None:
        self._settings, self._gateway = settings, gateway
        self._lock = threading.Lock()
        self._online: OrderedDict[str, None] = OrderedDict()
        self._manifest = manifest
        self._outbox = Outbox(settings.queue, self._announce)
        self._connection = Connection(settings, broker, gateway, self._outbox, self._greet, on_delivery)
        self._closing = False
        self._connection.start()

    @property
    def dropped(self) -> int:
        """How many fixes a full queue has pushed out."""
        return self._outbox.dropped

    def use_model(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._greet()

    def publish(self, fix: Fix) -> None:
        """Publish the fix of a scan, which shows that its device is there."""
        device = short_name(fix.device or self._gateway)
        with self._lock:
            is_new = device not in self._online
            self._online[device] = None
            self._online.move_to_end(device)
            if is_new:
                self._outbox.add_notice(device, True)
            if len(self._online) > MAX_DEVICES:
                self._mark_offline(next(iter(self._online)))
        self._add_fix(device, fix)

    def publish_silence(self, device: str, fix: Fix) -> None:
        self._add_fix(device, fix)
        with self._lock:
            self._mark_offline(device)

    def wait_for_room(self) -> None:
        """Slow a replay down to the broker's pace, so that no fix is dropped while it is connected."""
        self._connection.wait_for_first_attempt(_PATIENCE)
        self._outbox.wait_for_room()

    def close(self) -> int:
        """Deliver what waits, mark everything offline, and count the fixes that never arrived."""
        if self._outbox.drain(_PATIENCE) and self._outbox.connected:
            with self._lock:
                self._closing = True
                for device in [*self._online, self._gateway]:
                    self._outbox.add_notice(device, False)
            self._outbox.drain(_PATIENCE)
        self._connection.stop()
        return self.dropped + self._outbox.waiting_fixes()

    def _add_fix(self, device: str, fix: Fix) -> None:
        record = fix.to_json() | {
            "device": fix.device or device,
            "model_id": self._manifest.model_id,
            "gateway": self._gateway,
        }
        self._outbox.add_fix(Message(topic(device, "fix"), json.dumps(record, allow_nan=False), is_fix=True))

    def _mark_offline(self, device: str) -> None:
        # The gateway counts as online while the program runs, even if its radio has failed.
        if device != self._gateway:
            self._outbox.add_notice(device, False)
        self._online.pop(device, None)

    def _greet(self) -> None:
        """A broker that has restarted may have forgotten all that it retained."""
        with self._lock:
            for device in [self._gateway, *self._online]:
                self._outbox.add_notice(device, not self._closing)

    def _announce(self, device: str, online: bool) -> list[Message]:
        messages = {topic(device, "availability"): "online" if online else "offline"}
        if online and self._settings.discovery and device in self._online:
            messages |= discovery_messages(device, self._gateway, self._manifest)
        return [Message(*message) for message in messages.items()]

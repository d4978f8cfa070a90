"""The messages from which Home Assistant makes a device and its sensors."""

import json
import re

import numpy as np

from edgeloc import __version__
from edgeloc.gateway.mqtt.topics import topic
from edgeloc.model.manifest import Manifest


def _sensor_fields(manifest: Manifest) -> tuple[str, ...]:
    """The place fields of a fix that this model fills."""
    zones = manifest.places.zones
    labels = [
        name for name in ("room", "floor", "building") if any(getattr(z, name) is not None for z in zones)
    ]
    return (*labels, "x", "y") if np.isfinite(manifest.places.position).any() else tuple(labels)


def discovery_messages(device: str, gateway: str, manifest: Manifest) -> dict[str, str]:
    """Payloads by topic: one sensor for each field. The first has the whole fix as its attributes."""
    # Home Assistant ignores a discovery topic with any other character in it.
    node = "edgeloc_" + re.sub("[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", device)
    fields = _sensor_fields(manifest)
    messages = {}
    for field in fields:
        sensor: dict[str, object] = {
            "name": field.capitalize(),
            "unique_id": f"{node}_{field}",
            "state_topic": topic(device, "fix"),
            # A null renders as None, which is Home Assistant's word for an unknown state.
            "value_template": f"{{{{ value_json.{field} }}}}",
            # A dead gateway cannot mark its tags as offline, so they depend on its last will too.
            "availability": [
                {"topic": topic(name, "availability")} for name in dict.fromkeys((gateway, device))
            ],
            "availability_mode": "all",
            "device": {"identifiers": [node], "name": device, "manufacturer": "edgeloc"},
            "origin": {"name": "edgeloc", "sw_version": __version__},
        }
        if field == fields[0]:
            sensor["json_attributes_topic"] = topic(device, "fix")
        if field in ("x", "y"):
            sensor["state_class"] = "measurement"
        messages[f"homeassistant/sensor/{node}/{field}/config"] = json.dumps(sensor)
    return messages

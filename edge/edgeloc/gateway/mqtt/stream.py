"""Cuts what a broker sends into packets, and reads the messages among them.

paho takes several system calls for each message. In a flood it falls behind, and the broker then drops
messages without regard to who sent them. It would also hold a message of any size in memory.
"""

from collections.abc import Iterator

from edgeloc.gateway.mqtt.messages import Delivery
from edgeloc.scan import MAX_SCAN_BYTES

_PUBLISH, _QOS, _RETAIN = 0x30, 0x06, 0x01
_LONGEST_BODY = MAX_SCAN_BYTES + 2**17
"""A longer packet is cut to this, which leaves enough for its payload to be refused as too large."""


class Stream:
    def __init__(self) -> None:
        self._pending = bytearray()
        self._to_skip = 0

    def feed(self, chunk: bytes) -> Iterator[Delivery | bytes | None]:
        """Each message of MQTT 3.1.1, and each other packet as it came. None if the bytes are not MQTT."""
        skipped = min(self._to_skip, len(chunk))
        self._to_skip -= skipped
        self._pending += chunk[skipped:]
        data, start = self._pending, 0
        while len(data) - start >= 2:
            # The length has seven bits a byte, lowest first, and a high bit where another byte follows.
            body, length = start + 1, 0
            for shift in (0, 7, 14, 21):
                byte = data[body] if body < len(data) else 0
                body, length = body + 1, length | (byte & 0x7F) << shift
                if byte < 0x80:
                    break
            else:
                yield None
                return
            end = body + min(length, _LONGEST_BODY)
            if end > len(data):
                break
            kind = data[start]
            if kind & 0xF0 == _PUBLISH:
                payload = body + 2 + int.from_bytes(data[body : body + 2])
                topic = data[body + 2 : payload].decode(errors="replace")
                payload += 2 if kind & _QOS else 0
                yield Delivery(topic, bytes(data[payload:end]), bool(kind & _RETAIN))
            if kind & 0xF0 != _PUBLISH or kind & _QOS:
                yield bytes(data[start:end])
            start = body + length
        self._to_skip += max(0, start - len(data))
        del data[:start]

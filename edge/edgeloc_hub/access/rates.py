"""Limits on how often something may happen."""

import threading
import time
from collections import OrderedDict

_MOST_KEYS = 20_000


class RateLimit:
    """A token bucket for each key, such as a device or an address."""

    def __init__(self, per_second: float, burst: int) -> None:
        self.per_second, self._burst = per_second, burst
        self._full_at: OrderedDict[str, float] = OrderedDict()
        """When each bucket will be full again, on the monotonic clock."""
        self._lock = threading.Lock()

    def allows(self, key: str, cost: int = 1) -> bool:
        now = time.monotonic()
        with self._lock:
            full_at = max(self._full_at.get(key, now), now) + cost / self.per_second
            if full_at > now + self._burst / self.per_second:
                return False
            self._full_at[key] = full_at
            self._full_at.move_to_end(key)
            if len(self._full_at) > _MOST_KEYS:
                self._full_at.popitem(last=False)
            return True

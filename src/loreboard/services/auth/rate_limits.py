"""Limits the rate of each token's requests, and of each address's failed sign-ins. Each process counts its own."""

import math
import threading
import time
from collections import OrderedDict

from loreboard import limits
from loreboard.errors import RateLimited
from loreboard.runtime.core import Core
from loreboard.services.auth.access import hash_of

_MAX_KEYS = 20_000
# A client stuck on one dead token is not guessing.
_REPEAT_COST = 0.02


class _Buckets:
    """A token bucket for each key: it may spend a minute's allowance at once, and regains it steadily."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._size, self._what = per_minute, what
        self._lock = threading.Lock()
        self._levels: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, key: str, cost: float, *, needed: float | None = None) -> None:
        needed, now = cost if needed is None else needed, time.monotonic()
        with self._lock:
            level, then = self._levels.pop(key, (self._size, now))
            level = min(self._size, level + (now - then) * self._size / 60)
            self._levels[key] = level - cost if level >= needed else level, now
            if len(self._levels) > _MAX_KEYS:
                self._levels.popitem(last=False)
        if level < needed:
            raise RateLimited(f"more than {self._size} {self._what}", math.ceil((needed - level) * 60 / self._size))


class RateLimits:
    def __init__(self, core: Core) -> None:
        rate = core.settings.rate_limit
        self._requests = _Buckets(rate, "requests a minute with this token") if rate else None
        self._failures = _Buckets(limits.FAILED_SIGN_INS, "failed sign-ins a minute from this address")
        self._tried: set[str] = set()

    def request(self, token_hash: str, cost: int = 1) -> None:
        if self._requests:
            self._requests.spend(token_hash, cost, needed=1)

    def check(self, address: str) -> None:
        """Refuse before looking at a secret that is short enough to guess."""
        self._failures.spend(address, 0, needed=1)

    def failed(self, address: str, bearer: str = "") -> None:
        """Count a failure, and raise if there are too many. A good token from the same address still works."""
        if len(self._tried) > _MAX_KEYS:
            self._tried.clear()
        seen = hash_of(f"{address} {bearer}")
        self._failures.spend(address, _REPEAT_COST if bearer and seen in self._tried else 1, needed=1)
        self._tried.add(seen)

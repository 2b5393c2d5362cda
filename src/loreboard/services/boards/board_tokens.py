"""Short-lived access to one board, for an external program that the operator has registered."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loreboard.errors import Unauthorized
from loreboard.model.node import Actor
from loreboard.runtime.core import Core

PATH = "/grant/{grant}"


class BoardTokens:
    """The board tokens that are valid now. They are held in memory, and end with the program that got them."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._open: dict[str, tuple[Actor, Callable[[], bool]]] = {}

    @contextmanager
    def server_url(self, board: str, holder: str, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[str]:
        """Yield a base URL under which this board's routes need no token, while the block runs and `is_wanted`.

        The credential is in the path, since existing programs only append to the URL that they are given.
        """
        token = f"spor_oat_{secrets.token_hex(24)}"
        self._open[token] = Actor(None, holder, "", "program", board=board), is_wanted
        try:
            yield self._core.url + PATH.format(grant=token)
        finally:
            del self._open[token]

    def holder(self, token: str, board: str | None) -> Actor:
        actor, is_wanted = self._open.get(token, (None, lambda: False))
        if actor is None or actor.board != board or not is_wanted():
            raise Unauthorized("this serverUrl has expired, or is for another board")
        return actor

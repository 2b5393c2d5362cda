"""Builds what the queue, search, lenses and analytics keep in memory, so that their first users do not wait for it."""

import logging
import threading
from collections.abc import Callable, Sequence

from loreboard import memory
from loreboard.errors import LoreError
from loreboard.runtime.core import Core
from loreboard.services.history import operations as history
from loreboard.services.lenses import operations as lenses
from loreboard.services.nodes import listing, search, targets
from loreboard.services.queue import ranking

logger = logging.getLogger(__name__)

# The first requests after a start go first.
_PAUSE_SECONDS = 0.25


def start(core: Core) -> None:
    # The queue's table needs the graph to hold still, so building it later would hold up every request.
    _attempt(ranking.warm_up, core)
    memory.freeze()
    # None of these holds the graph's lock for more than a moment.
    _in_background(core, listing.warm_up, search.warm_up, lenses.warm_up, history.warm_up, targets.warm_up)


def start_for_agent(core: Core) -> None:
    """Build only what the daily tools need, and all of it in the background: a host waits little for its server."""
    _in_background(core, ranking.warm_up, search.warm_up)


def _in_background(core: Core, *warm_ups: Callable[[Core], None]) -> None:
    threading.Thread(target=_while_serving, args=[core, warm_ups], daemon=True).start()


def _while_serving(core: Core, warm_ups: Sequence[Callable[[Core], None]]) -> None:
    for warm_up in warm_ups:
        if core.stopping.wait(_PAUSE_SECONDS):
            return
        _attempt(warm_up, core)
    memory.freeze()


def _attempt(warm_up: Callable[[Core], None], core: Core) -> None:
    try:
        warm_up(core)
    except LoreError as error:
        logger.warning("An index will be built when it is first used: %s", error)
    memory.release()

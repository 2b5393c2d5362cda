"""Runs a server's background jobs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loreboard.errors import StorageFull, Unavailable
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import POLL_SECONDS, Leadership, Rank
from loreboard.services.auth import access
from loreboard.services.boards.live import assumption_watch
from loreboard.services.boards.live.graph_watch import GraphWatch
from loreboard.services.boards.live.registry import Boards
from loreboard.services.jobs import gardener, retention
from loreboard.services.jobs.git_push import GitPush
from loreboard.services.queue import activity

logger = logging.getLogger(__name__)

# For all jobs together. One that hangs must not keep the rest from being saved.
_JOIN_SECONDS = 5


@contextmanager
def serving(core: Core, rank: Rank = Rank.SERVER) -> Iterator[None]:
    """Open the search index, and keep the mirror, the caches and the periodic jobs going.

    `rank` is this process's claim to lead. As a mere `AGENT` it leaves the boards alone.
    """
    core.cache.warm_up()
    core.mirroring.look()
    boards, leadership = core.part(Boards), core.part(Leadership)

    def tick() -> None:
        if leadership.rank > Rank.AGENT:
            boards.tick()

    _attempt(core, lambda: leadership.campaign(rank))
    _attempt(core, tick)
    jobs: list[tuple[float, Callable[[], object]]] = [
        (0, core.mirroring.name_ahead),
        (1, core.save_caches),
        (1, core.redaction_cleanup.retry),
        (1, lambda: activity.flush(core)),
        (60, lambda: access.save_usage(core)),
        (POLL_SECONDS, leadership.poll),
        (0.25, boards.save),
        (assumption_watch.POLL_SECONDS, core.part(assumption_watch.AssumptionWatch).poll),
        (retention.EVERY_SECONDS, core.part(retention.Retention).sweep),
    ]
    if seconds := core.settings.gardener_seconds:
        jobs.append((min(seconds, 1), lambda: leadership.when_due("gardener", seconds, lambda: gardener.sweep(core))))
    threads = [threading.Thread(target=_repeat, args=[core, *job], daemon=True) for job in jobs]
    threads.append(threading.Thread(target=_follow, args=[core, 1, core.cache.catch_up], daemon=True))
    threads.append(threading.Thread(target=_follow, args=[core, 0.1, tick], daemon=True))
    threads.append(threading.Thread(target=core.mirroring.run, daemon=True))
    threads.append(threading.Thread(target=core.part(GitPush).run, daemon=True))
    threads.append(threading.Thread(target=core.part(GraphWatch).run, daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        core.stopping.set()
        core.database.changed.wake()
        core.mirroring.stop()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        _attempt(core, lambda: activity.flush(core))
        _attempt(core, boards.save)
        _attempt(core, leadership.resign)
        _attempt(core, lambda: access.save_usage(core))
        core.save_caches(least_changes=1)


def _follow(core: Core, seconds: float, job: Callable[[], object]) -> None:
    while not core.stopping.is_set():
        _attempt(core, job)
        core.database.changed.wait(seconds)


def _repeat(core: Core, seconds: float, job: Callable[[], object]) -> None:
    while not core.stopping.wait(seconds):
        _attempt(core, job)


def _attempt(core: Core, job: Callable[[], object]) -> None:
    try:
        job()
    except Unavailable:
        logger.debug("A background job waits for the database")
    except StorageFull as error:
        core.failures["job"] += 1
        logger.warning("A background job waits for room: %s", error)
    except Exception:
        core.failures["job"] += 1
        logger.exception("A background job failed, and will be tried again")

"""What a server does in the background, done for a home that has none by a process that nobody waits for."""

import subprocess
import sys
from pathlib import Path

from loreboard import memory
from loreboard.disk import locked

UPKEEP_LOCK = "upkeep.lock"


def start(home: Path) -> None:
    """The child inherits the lock, so no second one starts until it has ended."""
    with locked(home / UPKEEP_LOCK, 0) as lock:
        if lock is not None:
            # With -P, no module of the user's working folder is imported in place of ours.
            subprocess.run(
                [sys.executable, "-P", "-m", __name__, str(home)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )


def _tend(home: Path) -> None:
    from loreboard.runtime.opening import open_core, settings_for

    with open_core(settings_for(home)) as core:
        core.cache.index()
        core.save_caches(least_changes=1)
        core.mirroring.look()
        seen = -1
        while seen < core.mirroring.state.seq:
            seen = core.mirroring.state.seq
            core.cache.catch_up()
            core.mirroring.flush()


if __name__ == "__main__":
    import os

    # The caller waits only for this fork, and is left with no child to reap.
    if os.fork() == 0:
        os.nice(10)
        memory.enable_tuning()
        _tend(Path(sys.argv[1]))

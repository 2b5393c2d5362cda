"""A detached process that updates the caches and the git mirror of a home that has no server."""

import os
import subprocess
import sys
from pathlib import Path

from loreboard import memory
from loreboard.disk import locked

UPKEEP_LOCK = "upkeep.lock"


def start(home: Path) -> None:
    """Start the upkeep process, unless one is running. It inherits the lock, and holds it until it exits."""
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


def _update_caches_and_mirror(home: Path) -> None:
    from loreboard.runtime.opening import open_home

    with open_home(home) as core:
        core.cache.index()
        core.save_caches(least_changes=1)
        core.mirroring.look()
        seen = -1
        while seen < core.mirroring.state.seq:
            seen = core.mirroring.state.seq
            core.cache.catch_up()
            core.mirroring.flush()


if __name__ == "__main__":
    # The caller waits only for this fork, and is left with no child to reap.
    if os.fork() == 0:
        os.nice(10)
        memory.enable_tuning()
        _update_caches_and_mirror(Path(sys.argv[1]))

"""A detached process that updates the caches and the git mirror of a home that has no server."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from loreboard import memory
from loreboard.disk import locked

UPKEEP_LOCK = "upkeep.lock"


def start(home: Path) -> None:
    detach(__name__, [str(home)], home / UPKEEP_LOCK)


def detach(module: str, arguments: Sequence[str], lock_file: Path) -> bool:
    """Run a module in a process that nobody waits for, and return True, unless an earlier one still holds the lock."""
    with locked(lock_file, 0) as lock:
        if lock is not None:
            # The shell ends at once, which leaves us no child to reap. With -P, no module of the user's working
            # folder is imported in place of ours.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", module, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )
        return lock is not None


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
    os.nice(10)
    memory.enable_tuning()
    _update_caches_and_mirror(Path(sys.argv[1]))

"""Pushes the mirror to a git remote, from a thread of its own. No write waits for it."""

import logging
import shlex

from loreboard.errors import LoreError
from loreboard.model.api.overview import RemoteState
from loreboard.runtime.core import Core
from loreboard.store import copies
from loreboard.store.git.command import GitError
from loreboard.store.git.mirror import Mirrored
from loreboard.store.git.remote import Rejected, Remote

logger = logging.getLogger(__name__)

SHORTEST_PAUSE, MAX_PAUSE = 1.0, 300.0


class GitPush:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._repository = core.mirroring.mirror.path
        given, seconds = core.settings.git_remote, core.settings.git_remote_seconds
        self._remote = given and Remote(given.get_secret_value(), self._repository, seconds, core.stopping)
        self._pushed = Mirrored(0, None)
        self._error: str | None = None
        self._running = False

    def state(self) -> RemoteState | None:
        """Return the remote's state, or None in a process that does not push."""
        if not (self._remote and self._running):
            return None
        lag = max(self._core.cache.position.seq - self._pushed.seq, 0)
        return RemoteState(url=self._remote.url, head=self._pushed.head, lag=lag, error=self._error)

    def run(self) -> None:
        """Push until the server stops. Each failure doubles the pause."""
        self._running, pause = True, SHORTEST_PAUSE
        while self._remote and not self._core.stopping.wait(pause):
            try:
                self.push(self._remote, self._core.mirroring.state)
                self._error, pause = None, SHORTEST_PAUSE
            except (GitError, LoreError, OSError) as error:
                if self._error != str(error) and not self._core.stopping.is_set():
                    logger.warning("The git remote is behind, and will be retried: %s", error)
                self._error, pause = str(error), min(2 * pause, MAX_PAUSE)

    def push(self, remote: Remote, mirrored: Mirrored) -> None:
        """Return once the remote has this state of the mirror, or a later one."""
        if mirrored.head is None:
            return
        if mirrored.head != self._pushed.head:
            try:
                remote.push(mirrored.head)
            except Rejected:
                if not self._overtaken(remote, mirrored.head):
                    raise
            else:
                with self._core.database.writing() as connection:
                    copies.record(connection, copies.Copy("remote", remote.url, int(self._core.clock()), mirrored.seq))
        self._pushed = mirrored

    def _overtaken(self, remote: Remote, ours: str) -> bool:
        """Return whether another replica has pushed this commit or a later one. Raises if the histories diverge."""
        if (theirs := remote.head()) is None:
            return False
        mirroring = self._core.mirroring
        self._core.cache.catch_up()
        if mirroring.wait_for(self._core.cache.position.seq) is None:
            raise GitError(f"the remote cannot be compared yet, because {mirroring.trouble()}")
        if not (known := mirroring.mirror.commits.starting_with(theirs)):
            force = ["git", "--git-dir", str(self._repository), "push", f"--force-with-lease=main:{theirs}"]
            raise GitError(
                "the push is not a fast-forward: the remote's main has commits that the mirror does not, as after a "
                "redaction, a restore or someone else's push. To discard them, an admin runs on the server: "
                + shlex.join([*force, remote.url, "main"])
            )
        return any(seq <= max(known) for seq in mirroring.mirror.commits.starting_with(ours))

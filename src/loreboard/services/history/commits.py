"""Maps entries of the log to their commits in the mirror, waiting for it only briefly."""

import logging
import re
from collections.abc import Callable, Collection

from loreboard.errors import Invalid, NotReady
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.store.git.command import GitError
from loreboard.store.git.commits import Commits

logger = logging.getLogger(__name__)

WAIT_SECONDS = 1.0

SHA = re.compile(r"[0-9a-fA-F]{7,40}")


def shas(core: Core, seqs: Collection[int]) -> dict[int, str]:
    """Return each entry's commit. Those that the mirror does not have in time are left out."""
    core.mirroring.wait_for(max(seqs, default=0), WAIT_SECONDS)
    return _look_up(core, lambda commits: commits.shas(seqs))


def find(core: Core, sha: str) -> tuple[int, str] | None:
    """Return the entry and whole sha of a commit. Raises `NotReady` if the mirror is too far behind to say."""
    if not SHA.fullmatch(sha):
        raise Invalid(f"{quoted(sha)} is not a commit: give 7 to 40 hexadecimal digits")

    def matches() -> dict[int, str]:
        return _look_up(core, lambda commits: commits.starting_with(sha.lower()))

    if not (found := matches()):
        level = core.mirroring.wait_for(core.cache.position.seq, WAIT_SECONDS)
        if not (found := matches()) and not level:
            raise NotReady(f"commit {sha} cannot be looked up, because {core.mirroring.trouble()}")
    if len(found) > 1:
        raise Invalid(f"{len(found)} commits start with {sha}; give more digits")
    return next(iter(found.items()), None)


def _look_up(core: Core, read: Callable[[Commits], dict[int, str]]) -> dict[int, str]:
    seq, head = core.mirroring.state
    if head is None:
        return {}
    commits = core.mirroring.mirror.commits
    try:
        commits.extend(head)
        return {one: sha for one, sha in read(commits).items() if one <= seq}
    except (GitError, OSError) as error:
        logger.warning("The git mirror's commits could not be read: %s", error)
        return {}

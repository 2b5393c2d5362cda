"""Maps entries of the log to their commits, whether or not the mirror has made them yet."""

import logging
import re
from collections.abc import Callable, Collection

from loreboard.errors import Invalid, NotReady
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.store.git.command import GitError
from loreboard.store.git.commits import Commits

logger = logging.getLogger(__name__)

SHA = re.compile(r"[0-9a-fA-F]{7,40}")


def shas(core: Core, seqs: Collection[int], upto: int) -> tuple[dict[int, str], str | None]:
    """Return each entry's commit, leaving out those not known in time, and a head for a list read at `upto`."""
    last = max(seqs, default=0)
    core.mirroring.name_commits(last)
    # First, because a commit stops being pending only after the mirror has it.
    _, pending = core.mirroring.pending.known()
    mirrored = core.mirroring.state
    # Clients ask for the changes since the head, so a later one would hide writes from them.
    newest = max((seq for seq in pending if seq <= max(upto, last)), default=0)
    found = {seq: pending[seq] for seq in seqs if seq in pending} | _mirrored(core, lambda made: made.shas(seqs))
    return found, pending[newest] if newest > mirrored.seq else mirrored.head


def find(core: Core, sha: str) -> tuple[int, str] | None:
    """Return the entry and whole sha of a commit. Raises `NotReady` if the mirror is too far behind to say."""
    if not SHA.fullmatch(sha):
        raise Invalid(f"{quoted(sha)} is not a commit: give 7 to 40 hexadecimal digits")
    prefix = sha.lower()

    def matches() -> dict[int, str]:
        _, pending = core.mirroring.pending.known()
        found = {seq: one for seq, one in pending.items() if one.startswith(prefix)}
        return found | _mirrored(core, lambda made: made.starting_with(prefix))

    if not (found := matches()):
        level = core.mirroring.name_commits(core.cache.position.seq)
        if not (found := matches()) and not level:
            raise NotReady(f"commit {sha} cannot be looked up, because {core.mirroring.trouble()}")
    if len(found) > 1:
        raise Invalid(f"{len(found)} commits start with {sha}; give more digits")
    return next(iter(found.items()), None)


def _mirrored(core: Core, read: Callable[[Commits], dict[int, str]]) -> dict[int, str]:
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

"""Computes the ids of the commits that the mirror has yet to make.

Git takes long to store a commit, since it unpacks and compresses the whole tree. The id needs only a hash of that
tree, and depends on nothing but the log. So nothing here is saved: it comes out the same after a crash.
"""

import threading
import time
from dataclasses import dataclass

from loreboard.store import log
from loreboard.store.db.database import Database
from loreboard.store.git import command as git
from loreboard.store.git import objects
from loreboard.store.git.mirror import Mirror

# Bounds the work and memory while a long history is rebuilt, or git is missing.
MAX_PENDING = 10_000
_ENTRIES_PER_READ = 16


@dataclass
class _Chain:
    """The commits that follow one of the mirror's, and the files as of `position`."""

    position: log.Position
    head: str | None
    tree: objects.Tree
    # By entry. The first is the mirror's head as last seen, or None if it had no commit.
    shas: dict[int, str | None]


class PendingCommits:
    """Owns the chain of commits from the mirror's head towards the log's end. One thread at a time extends it."""

    def __init__(self, mirror: Mirror, database: Database) -> None:
        self._mirror, self._database = mirror, database
        self._lock = threading.Lock()
        self._chain: _Chain | None = None

    def known(self) -> tuple[int, dict[int, str]]:
        """Return the entry that the chain has reached, and its commits by entry. It never waits for `extend`."""
        chain = self._chain
        if chain is None:
            return 0, {}
        seq, shas = chain.position.seq, chain.shas.copy()
        # A mirror that is being rebuilt leaves a gap before the chain.
        if min(shas) > self._mirror.state.seq or not self._is_in_log(chain):
            return 0, {}
        return seq, {one: sha for one, sha in shas.items() if sha and one <= seq}

    def extend(self, upto: int, seconds: float) -> None:
        """Compute the commits after the mirror's head, up to this entry or until the time is up."""
        deadline = time.monotonic() + seconds
        if not self._lock.acquire(timeout=seconds):
            return
        try:
            chain = self._from(self._mirror.state.head)
            upto = min(upto, min(chain.shas) + MAX_PENDING)
            while chain.position.seq < upto and time.monotonic() < deadline:
                if not self._advance(chain, min(upto, chain.position.seq + _ENTRIES_PER_READ)):
                    break
        except BaseException:
            # Its tree may hold half an entry.
            self._chain = None
            raise
        finally:
            self._lock.release()

    def _from(self, head: str | None) -> _Chain:
        """Return the chain, cut to start at `head`. One that does not lead through it is replaced."""
        chain = self._chain
        base = next((seq for seq, sha in chain.shas.items() if sha == head), None) if chain else None
        if chain is None or base is None or not self._is_in_log(chain):
            self._chain = chain = self._load(head)
        elif base != next(iter(chain.shas)):
            chain.shas = {seq: sha for seq, sha in chain.shas.items() if seq >= base}
        return chain

    def _is_in_log(self, chain: _Chain) -> bool:
        """Return False once a redaction or a restore has replaced the chain's entries."""
        with self._database.reading() as connection:
            return log.holds(connection, chain.position)

    def _load(self, head: str | None) -> _Chain:
        if head is None:
            return _Chain(log.START, None, objects.Tree(), {0: None})
        repository = ("--git-dir", self._mirror.path)
        root, _, message = git.run(*repository, "log", "-1", "--format=%T %B", head, "--").partition(" ")
        tree = objects.Tree(git.output(*repository, "cat-file", "tree", f"{head}:{objects.FOLDER}"))
        if tree.root_id() != root:
            raise git.GitError(f"commit {head} holds more than the {objects.FOLDER} folder")
        position = git.position_of(message)
        return _Chain(position, head, tree, {position.seq: head})

    def _advance(self, chain: _Chain, last: int) -> bool:
        """Add the entries up to `last`. Return False if the log no longer leads from the chain to there."""
        with self._database.snapshot() as connection:
            end = log.position_at(connection, last)
            if end == log.START or not log.holds(connection, chain.position):
                return False
            entries = log.outline(connection, chain.position.seq, last)
        for entry, files in entries:
            for node_id, revision in files:
                chain.tree.put(node_id, revision)
            chain.head = objects.commit_id(entry, chain.tree.root_id(), chain.head)
            chain.shas[entry.position.seq] = chain.head
        chain.position = end
        return True

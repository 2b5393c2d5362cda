"""Which commit of the mirror stands for which entry of the log.

The list is a file inside the repository, so it is deleted or set aside with it. Line N holds the commit of
entry N, or blanks if that entry stored no node. Any process may extend it without a lock, because all of
them would write the same bytes in the same place.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from loreboard.disk import flush_to_disk
from loreboard.store.git import command

_WIDTH = 41
_BLOCK = 4096 * _WIDTH


class Commits:
    def __init__(self, repository: Path) -> None:
        self._repository = repository

    def extend(self, head: str) -> None:
        """List the commits up to this one, reading only those that are new."""
        with self._open() as file:
            listed = os.fstat(file).st_size // _WIDTH
            while listed and not _sha_at(file, listed):
                listed -= 1
            last = _sha_at(file, listed) if listed else ""
            if last == head:
                return
            span = f"{last}..{head}" if last else head
            text = command.run("--git-dir", self._repository, "log", "-z", "--format=%H %B", span, "--")
            found = (commit.partition(" ") for commit in text.split("\0") if commit)
            shas = {command.position_of(message).seq: sha for sha, _, message in found}
            lines = (f"{shas.get(seq, ''):40}\n" for seq in range(listed + 1, max(shas, default=0) + 1))
            os.pwrite(file, "".join(lines).encode(), listed * _WIDTH)
            flush_to_disk(file)

    def forget_after(self, seq: int) -> None:
        """Drop the commits after this entry, since the branch may have been moved back and will be rewritten."""
        with self._open() as file:
            if os.fstat(file).st_size > seq * _WIDTH:
                os.ftruncate(file, seq * _WIDTH)

    def shas(self, seqs: Iterable[int]) -> dict[int, str]:
        with self._open() as file:
            return {seq: sha for seq in seqs if (sha := _sha_at(file, seq))}

    def starting_with(self, prefix: str) -> dict[int, str]:
        """Return the commits that an abbreviation could mean, by entry."""
        wanted, seqs = b"\n" + prefix.encode(), []
        with self._open() as file:
            for start in range(0, os.fstat(file).st_size, _BLOCK):
                block, place = b"\n" + os.pread(file, _BLOCK, start), -1
                while (place := block.find(wanted, place + 1)) >= 0:
                    seqs.append((start + place) // _WIDTH + 1)
        return self.shas(seqs)

    @contextmanager
    def _open(self) -> Iterator[int]:
        file = os.open(self._repository / "log-commits", os.O_RDWR | os.O_CREAT, 0o644)
        try:
            yield file
        finally:
            os.close(file)


def _sha_at(file: int, seq: int) -> str:
    sha = os.pread(file, _WIDTH, (seq - 1) * _WIDTH).decode(errors="replace").strip()
    return sha if len(sha) == _WIDTH - 1 and sha.isalnum() else ""

"""What the mirror's git objects hold, and the ids that git gives them."""

import hashlib
import re
from bisect import bisect_left, bisect_right

from loreboard.model.node import plain_identity
from loreboard.store import log
from loreboard.store.git.command import TRAILER

FOLDER = "nodes"

_NO_EMAIL = "noreply@loreboard.invalid"
# A tree object is a sorted run of rows: a mode and a name, a NUL, and a binary id.
_ROW = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
_MAX_BLOCK_ROWS = 64
_HALF_BLOCK = re.compile(rb"(?:%b){1,%d}" % (_ROW.pattern, _MAX_BLOCK_ROWS // 2), re.DOTALL)


def path_of(node_id: str) -> str:
    return f"{FOLDER}/{node_id}.md"


def signatures(entry: log.Entry) -> bytes:
    """Return the author and committer lines of an entry's commit."""
    name = plain_identity(entry.actor.name) or "unknown"
    email = plain_identity(entry.actor.email) or _NO_EMAIL
    identity = f"{name} <{email}> {entry.at} +0000"
    return f"author {identity}\ncommitter {identity}\n".encode()


def message(entry: log.Entry) -> bytes:
    return f"{entry.message}\n\nVia: {entry.actor.via}\n{TRAILER}{entry.position}\n".encode()


def commit_id(entry: log.Entry, tree: str, parent: str | None) -> str:
    links = f"tree {tree}\nparent {parent}\n" if parent else f"tree {tree}\n"
    return _id(b"commit", b"%b%b\n%b" % (links.encode(), signatures(entry), message(entry))).hex()


class Tree:
    """The nodes folder's tree object, cut into blocks so that both a change and a hash cost little Python."""

    def __init__(self, folder: bytes = b"") -> None:
        self._blocks: list[bytes] = _HALF_BLOCK.findall(folder) or [b""]

    def put(self, node_id: str, revision: str) -> None:
        name = f"100644 {node_id}.md\0".encode()
        number = max(bisect_right(self._blocks, name, key=lambda block: block[: len(name)]) - 1, 0)
        rows = _ROW.findall(self._blocks[number])
        place = bisect_left(rows, name)
        exists = place < len(rows) and rows[place].startswith(name)
        rows[place : place + exists] = [name + bytes.fromhex(revision)]
        block = b"".join(rows)
        self._blocks[number : number + 1] = _HALF_BLOCK.findall(block) if len(rows) > _MAX_BLOCK_ROWS else [block]

    def root_id(self) -> str:
        return _id(b"tree", f"40000 {FOLDER}\0".encode() + _id(b"tree", b"".join(self._blocks))).hex()


def _id(kind: bytes, content: bytes) -> bytes:
    digest = hashlib.sha1(b"%b %d\0" % (kind, len(content)), usedforsecurity=False)
    digest.update(content)
    return digest.digest()

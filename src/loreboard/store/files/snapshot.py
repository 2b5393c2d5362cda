"""The graph's headers in one file, so that a start reads it and replays only the tail of the log."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

import orjson

from loreboard.disk import atomic_write
from loreboard.model.node import Node
from loreboard.store.log import Position

# Raise this when `Node`, or the way a file is parsed into one, changes.
_FORMAT = 4
# Short lines keep memory flat and let other threads run between them.
_NODES_PER_LINE = 500
# Nodes are read-only, so all that have no other fields can share this.
_NO_EXTRA: dict[str, Any] = {}
_row = attrgetter(*(field.name for field in fields(Node)))


class Snapshot(NamedTuple):
    position: Position
    nodes: Sequence[Node]
    broken: Mapping[str, Sequence[str]]


def save(path: Path, snapshot: Snapshot) -> None:
    """The caller keeps other savers out. So the scratch file has one name, and killed savers leave no pile."""
    position, nodes, broken = snapshot
    with atomic_write(path, fsync=None, scratch=path.with_suffix(".tmp")) as file:
        file.write(_line([_FORMAT, str(position), len(nodes), {name: list(why) for name, why in broken.items()}]))
        for start in range(0, len(nodes), _NODES_PER_LINE):
            file.write(_line(list(map(_row, nodes[start : start + _NODES_PER_LINE]))))


def load(path: Path) -> Snapshot | None:
    """Read a snapshot, or return None if it is missing, damaged or of another format: the log can replace it."""
    try:
        with path.open("rb") as file:
            version, position, count, broken = _parsed(file.readline())
            if version != _FORMAT:
                return None
            nodes = [_node(row) for line in file for row in _parsed(line)]
    except (OSError, ValueError, TypeError):
        return None
    return Snapshot(Position.parse(position), nodes, broken) if len(nodes) == count else None


def _line(value: object) -> bytes:
    """Encode one line, starting with its checksum, since a flipped bit inside a title would still parse."""
    text = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
    return b"%08x%b" % (zlib.crc32(text), text)


def _parsed(line: bytes) -> Any:
    text = line[8:]
    if line[:8] != b"%08x" % zlib.crc32(text):
        raise ValueError("the checksum does not match")
    return orjson.loads(text)


def _node(row: list[Any]) -> Node:
    node_id, kind, title, summary, status, project, day, edges, extra, *rest = row
    status, project, day = intern(status), intern(project), intern(day)
    links = tuple([(intern(label), intern(to)) for label, to in edges])
    return Node(intern(node_id), intern(kind), title, summary, status, project, day, links, extra or _NO_EXTRA, *rest)

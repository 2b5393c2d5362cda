"""A node as the graph holds it in memory, and the actor who makes a request."""

import re
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple, Self

from loreboard.model.dates import read_date
from loreboard.model.header import Value, one_line, split_items
from loreboard.model.nodefile import NodeFile

SLUG = re.compile(r"[a-z0-9][a-z0-9-]*")
# Stricter, for a new id: each hyphen stands between two words.
# On a norm from a rule file: the hosts that load that file, and so need not be told it.
LOADED_BY = "loaded_by"
KEBAB = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")

# Held as attributes, or of no use in memory.
_NOT_EXTRA = frozenset({"id", "type", "title", "summary", "status", "project", "repo", "date"})

# When, by whom and why. Only the first makes a node retracted.
RETRACTION_FIELDS = ("retracted", "retracted_by", "retracted_reason")
# The edge from a piece of work to the larger one that it is part of.
CHILD_OF = "child-of"
# A list of words to filter by.
LABELS = "labels"
# The type of a comment, and its edge to the node that it is about.
# Not plain `comment`, which a graph may have as a type of its own.
COMMENT, COMMENTS_ON = "node-comment", "comments-on"
# Why work should not be started yet, such as "deferred".
ON_HOLD = "on_hold"
# When an imported record last changed in its source, in UTC.
SOURCE_UPDATED = "source_updated"
# The commit at which a sync found that the default branch no longer has an imported record.
SOURCE_REMOVED = "source_removed"


@dataclass(slots=True)
class Node:
    """A node's parsed header. The body stays in the database, which keeps a large graph small in memory.

    Treat it as read-only: a change makes a new `Node`, so threads share one without a lock.
    """

    id: str
    type: str
    title: str
    summary: str
    status: str
    project: str
    date: str
    edges: tuple[tuple[str, str], ...]
    extra: dict[str, Value]
    # The body of a schema, a correction or an unfinished run; otherwise empty.
    rule: str
    # The row of the change log that holds this version's bytes; 0 until it is stored.
    change: int
    # If so, `status` is "retracted" and there are no `edges`, whatever the file says: no rule can count them.
    retracted: bool = False

    @classmethod
    def of(cls, file: NodeFile, change: int = 0, *, as_written: bool = False) -> Self:
        """Build a node from its file. With `as_written`, ignore any retraction."""
        retracted = not as_written and file.get("retracted").lower() not in ("", "false", "no")
        kind, status = file.get("type").lower(), "retracted" if retracted else file.get("status").lower()
        edges = () if retracted else file.edges
        day = read_date(file.get("date"))
        return cls(
            id=intern(file.get("id")),
            type=intern(kind),
            title=file.get("title"),
            summary=file.get("summary"),
            status=intern(status),
            project=intern(project_name(file.get("repo") or file.get("project"))),
            date=intern(day.isoformat() if day else file.get("date")),
            edges=tuple(dict.fromkeys((intern(edge.type.lower()), intern(edge.to)) for edge in edges)),
            extra={intern(key): value for key, value in file.fields.items() if key not in _NOT_EXTRA},
            rule=file.body if _is_rule(kind, status) else "",
            change=change,
            retracted=retracted,
        )

    def text(self, key: str) -> str:
        """Return an extra scalar field, or "" if there is none."""
        value = self.extra.get(key, "")
        return value.strip() if isinstance(value, str) else ""

    def items(self, key: str) -> list[str]:
        """Return an extra list field, also where it was typed with quotes or without brackets."""
        value = self.extra.get(key)
        if not value:
            return []
        if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
            value = value[1:-1]
        return [item.strip("\"'") for item in (split_items(value) if isinstance(value, str) else value)]

    def targets(self, *edge_types: str) -> list[str]:
        return [to for kind, to in self.edges if kind in edge_types]


def _is_rule(kind: str, status: str) -> bool:
    """Return whether a body is needed on so many requests that it is kept in memory."""
    return kind in ("schema", "correction") or (kind == "workflow-run" and status in ("running", "held"))


def kebab(text: str) -> str:
    """Return the text with each run of characters that an id cannot have as one hyphen."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())


def project_name(text: str) -> str:
    """Return a project's name as it is compared: `Shop` and `shop ` are `shop`."""
    return text.strip().lower()


def file_order(node_id: str) -> str:
    """Sort key for "first wins" rules and ties, which follow the order of file names."""
    return f"{node_id}.md"


class Credential(NamedTuple):
    """The hashes of the token that a request came with, and of the personal token behind it."""

    token: str
    personal: str
    read_only: bool

    @property
    def is_personal(self) -> bool:
        return self.token == self.personal


NO_TOKEN = Credential("", "", read_only=False)


@dataclass(frozen=True, slots=True)
class Actor:
    """Who makes a request, and through which interface."""

    # None for the operator, who runs commands on the server's own machine and may do anything.
    person: str | None
    name: str
    email: str
    via: str
    credential: Credential = NO_TOKEN
    # Works on the home's own files, and so may do anything, as the operator may.
    owner: bool = False
    # For the holder of a board token, who is no person and no operator: the one board that it may use.
    board: str = ""

    @property
    def author(self) -> str:
        name, email = plain_identity(self.name), plain_identity(self.email)
        return f"{name} <{email}>" if email else name


def plain_identity(text: str) -> str:
    """Remove the characters that would let a name or address forge another part of `Name <email>`."""
    return one_line("".join(char if char.isprintable() and char not in "<>" else " " for char in text))

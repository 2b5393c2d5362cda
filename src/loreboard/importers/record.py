"""The records that every reader produces, before they have node ids."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Link(NamedTuple):
    """An edge between two records, by their keys. Either record may state it."""

    source: str
    type: str
    target: str


class Naming(NamedTuple):
    """What a decision record's id can be made of."""

    # Its folder.
    log: str
    # What can tell that log from others, the shortest first, such as "" and "billing-".
    prefixes: tuple[str, ...]
    # Such as "12" or "rfc-12"; the file's name if it has no number.
    number: str
    file: str
    # The keys that hold its folder, by which stored nodes may be named: with the file's name, then with the number.
    path_keys: tuple[str, ...]


@dataclass
class Record:
    # What the tool calls it, such as "x-2.1", "7" or a note's path. It is unique among one reading's records.
    key: str
    # The node type, such as "decision".
    type: str
    title: str
    # Markdown of any length.
    body: str
    # Where it came from, for messages: a file name, and a line if there is one.
    origin: str
    # If empty, one is taken from the body.
    summary: str = ""
    # One that the type allows, or "".
    status: str = ""
    # YYYY-MM-DD, or "" if the source has none.
    date: str = ""
    # Further header fields, such as labels, milestone, assignees and source_url.
    fields: dict[str, str | list[str]] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    # Set for a decision record, whose id comes from this and not from its key.
    naming: Naming | None = None
    # It links to something that this reading lacks, and that a wider one may have had.
    has_unresolved_links: bool = False
    # The paths, without their suffix, under which it may have been imported as a note; the likeliest first.
    note_paths: tuple[str, ...] = ()


class Problem(NamedTuple):
    origin: str
    cause: str
    # Whether a record was left out because of it.
    is_error: bool


@dataclass
class ParsedSource:
    # Part of each id, so that one project's sources do not collide: "adr", "bd", "backlog", "gh" or "note".
    kind: str
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Not worth a node. Each only corrects one that an earlier import made.
    left_out: list[Record] = field(default_factory=list)

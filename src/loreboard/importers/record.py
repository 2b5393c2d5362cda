"""The records that every reader produces, before they have node ids."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Link(NamedTuple):
    """An edge between two records, by their keys. Either record may state it."""

    source: str
    type: str
    target: str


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
    # Set if its key is whole, as a decision record's is among notes. Its id then takes this kind, and no scope.
    kind: str = ""
    # It links to something that this reading lacks, and that a wider one may have had.
    has_unresolved_links: bool = False


class Problem(NamedTuple):
    origin: str
    cause: str
    # Whether a record was left out because of it.
    is_error: bool


@dataclass
class ParsedSource:
    # Part of each id, so that one project's sources do not collide: "adr", "bd", "gh" or "note".
    kind: str
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

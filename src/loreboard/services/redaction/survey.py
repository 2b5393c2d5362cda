"""Finds where in the database a text is, and what each row would be without it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Table

from loreboard.errors import Invalid
from loreboard.graph.history.eraser import Eraser
from loreboard.model.nodefile import revision_of
from loreboard.store import log, rewriting
from loreboard.store.db.database import Database
from loreboard.store.rewriting import Row
from loreboard.store.tables import changes, entries

# Hashes, random ids and our own fixed words. A match in one is chance, and a change would break it.
_OPAQUE = frozenset(
    "uid source revision hash user_hash text_hash parent family challenge key request attempt blob "
    "process via kind role action".split()
)
_KINDS = {
    "changes": "node versions",
    "entries": "commit messages and authors",
    "write_receipts": "receipts",
    "capture_receipts": "receipts",
    "run_journal": "run journal entries",
    "card_versions": "card definitions",
    "card_states": "card values",
    "chat_messages": "chat messages",
    "attachments": "attachments",
    "code_citations": "links to code",
}
# Copies that nobody wrote. They are erased even when the redaction is confined to one node.
_DERIVED = ("write_receipts", "capture_receipts", "card_states")


class Hit(NamedTuple):
    table: Table
    key: Row
    # The row as it would be.
    row: Row

    @property
    def kind(self) -> str:
        return _KINDS.get(self.table.name, "other records")

    @property
    def card(self) -> str:
        return f"{self.row['board']}/{self.row['card_id']}" if "card_id" in self.row else ""

    @property
    def place(self) -> str:
        """Name the row by its new values, so that it cannot quote the text."""
        return f"{self.kind}: {self.card or self.row.get('node_id') or self.table.name}"


@dataclass
class Survey:
    """Collects the rows that hold a text. `only`, if set, is the one node to erase from."""

    database: Database
    eraser: Eraser
    only: str = ""
    hits: list[Hit] = field(default_factory=list)
    # Where the text is and will stay.
    left: set[str] = field(default_factory=set)
    # Old ids and their new ones.
    nodes: dict[str, str] = field(default_factory=dict)
    seen: log.Ends = field(default_factory=log.Ends)
    # Whether the eraser now finds more than it did in the rows already read.
    _has_learnt: bool = False

    def take(self) -> None:
        """Read everything, without holding up writers."""
        self.extend_log()
        if self.eraser.rename(self.nodes) or self._has_learnt:
            self.hits, self.left, self.nodes, self.seen = [], set(), {}, log.Ends()
            self.extend_log()
        for table in rewriting.tables():
            if table.name not in ("changes", "entries", "attachment_parts"):
                for row in rewriting.rows(self.database, table):
                    self._consider(table, row, is_ours=table.name in _DERIVED)

    def extend_log(self) -> None:
        """Read what the log has gained since the last look."""
        with self.database.reading() as connection:
            ends = log.ends(connection)
            own = {edition.seq for edition in log.history(connection, self.only)}
        for row in rewriting.rows(self.database, changes, (self.seen.change, ends.change)):
            if self.eraser.may_be_in(b"%b %b" % (f"{row['node_id']} {row['fault']}".encode(), row["content"])):
                self._consider(changes, row, is_ours=row["node_id"] == self.only)
        for row in rewriting.rows(self.database, entries, (self.seen.seq, ends.seq)):
            self._consider(entries, row, is_ours=row["seq"] in own)
        self.seen = ends

    def renamed(self) -> list[str]:
        return sorted(new for old, new in self.nodes.items() if old != new)

    def counts(self) -> Counter[str]:
        return Counter(hit.kind for hit in self.hits)

    def in_log(self) -> list[Hit]:
        return [hit for hit in self.hits if hit.table in (changes, entries)]

    def check_ids(self, connection: Connection) -> None:
        if not (renamed := self.renamed()):
            return
        if self.only:
            raise Invalid("only: the text is in the node's id, and so in the edges to it; redact it everywhere")
        taken = Counter([*rewriting.node_ids(connection), *renamed])
        if clash := next((one for one in renamed if taken[one] > 1), None):
            raise Invalid(f"text: erasing it would give two nodes the id {clash}; nothing was erased")

    def store(self, connection: Connection) -> None:
        """Write the erased rows, under the write lock. Rows outside the log may have changed, so are read again."""
        for table in (changes, entries):
            rewriting.replace(connection, table, ((hit.key, hit.row) for hit in self.hits if hit.table is table))
        for table, key, _ in self.hits:
            if table not in (changes, entries) and (row := rewriting.find(connection, table, key)):
                rewriting.replace(connection, table, [(key, self._erased(table, row))])
                if table.name == "attachments":
                    content = rewriting.attachment(connection, row["blob"])
                    rewriting.replace_attachment(connection, row["blob"], self.eraser.overwritten(content))

    def _consider(self, table: Table, row: Row, *, is_ours: bool) -> None:
        if self.only and not is_ours and table is changes:
            # Only named, so it does not matter whether erasing would damage it.
            if self.eraser.text(text := row["content"].decode()) != text:
                self.left.add(f"node versions: {self.eraser.text(row['node_id'])}")
            return
        if table is changes:
            self._has_learnt |= self.eraser.learn(row["content"])
        hit = Hit(table, rewriting.key_of(table, row), self._erased(table, row))
        if table is not changes and self._holds_json_field(hit.row.values()):
            self.left.add(f"{hit.place} (as the name of a field)")
        if hit.row == row and not (table.name == "attachments" and self._in_file(row["blob"])):
            return
        if table.name == "source_secrets":
            self.left.add(f"the board secret {hit.row['name']} (see `loreboard secret remove`)")
        elif self.only and not is_ours:
            self.left.add(hit.place)
        else:
            self.hits.append(hit)
            if table is changes:
                self.nodes[row["node_id"]] = hit.row["node_id"]

    def _erased(self, table: Table, row: Row) -> Row:
        new = dict(row)
        for name, value in row.items():
            if table is changes and name == "content":
                new[name] = self.eraser.version(row["node_id"], value)
                new["revision"] = row["revision"] if new[name] == value else revision_of(new[name])
            elif isinstance(value, bytes):
                new[name] = self._erased_json(value, recompute=table.name == "card_states")
            elif name == "reply" and value:
                new[name] = self._erased_json(value.encode()).decode()
            elif isinstance(value, str | list) and name not in _OPAQUE:
                new[name] = self.eraser.json(value)
        if table.name == "code_citations" and new != row:
            new["erased"] = True
        return new

    def _erased_json(self, content: bytes, *, recompute: bool = False) -> bytes:
        if not self.eraser.may_be_in(content):
            return content
        try:
            value = orjson.loads(content)
        except orjson.JSONDecodeError:
            return self.eraser.overwritten(content)
        if (erased := self.eraser.json(value)) == value:
            return content
        # A card's values may have been worked out from the text without containing it.
        return orjson.dumps(erased | {"computed_for": ""} if recompute else erased)

    def _holds_json_field(self, values: Iterable[Any]) -> bool:
        stored = (value for value in values if isinstance(value, bytes) and self.eraser.may_be_in(value))
        return any(map(self.eraser.is_field_in, stored))

    def _in_file(self, blob: str) -> bool:
        with self.database.reading() as connection:
            content = rewriting.attachment(connection, blob)
        return self.eraser.is_in(content)

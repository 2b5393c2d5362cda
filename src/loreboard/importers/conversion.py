"""Convert records to nodes, and make their ids. An id depends only on the project, the kind of source and the key."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from loreboard import limits
from loreboard.importers.header import header_and_body, opening, storable
from loreboard.importers.record import ParsedSource, Problem, Record
from loreboard.importers.splitting import split
from loreboard.model.api.imports import SourceNode, SourceRecord
from loreboard.model.header import Value, clip
from loreboard.model.node import KEBAB, kebab

# Both leave room for what people add afterwards.
PIECE_BYTES = limits.BODY_BYTES - 700
OWN_EDGES = 30
INBOUND_EDGES = 150

# These edges only point a reader on, so they can move to a part.
_LOOSE = ("mentions", "relates-to")
_WITHDRAWN = ("superseded", "rejected", "abandoned")

Ends = list[tuple[str, str]]
# What each kind's records usually are, which gives an id to one that is linked but absent.
USUAL_TYPES = {"adr": "decision", "bd": "task", "gh": "task", "note": "artifact", "backlog": "task"}
# In a project's name, these would make an id ambiguous. A backlog's keys are numbers, so its kind cannot.
_KIND_WORDS = USUAL_TYPES.keys() - {"backlog"}
_PREFIXES = {"decision": "dec", "artifact": "art", "incident": "inc"}
# Leaves room for a type's prefix and a part's number.
_STEM_CHARS = 70
_PROJECT_CHARS = 30
_HASH_CHARS = 10
_RESERVED_END = re.compile(rf"(?:^|-)(?:[0-9a-f]{{{_HASH_CHARS}}}|part-\d+)$")


class Conversion:
    """Converts one source's records, and adds to its problems. `scope` is a prefix for each key."""

    def __init__(self, parsed: ParsedSource, project: str, scope: str = "") -> None:
        self._parsed, self._project, self._scope = parsed, project, scope
        self._records: dict[str, Record] = {}
        for record in parsed.records:
            first = self._records.setdefault(self._stem(record.key, record.kind), record)
            if first is not record:
                parsed.problems.append(Problem(record.origin, f"it has the same id as {first.origin}", True))
        self._ids = {record.key: node_id(record.type, stem) for stem, record in self._records.items()}
        self._present = set(self._ids.values())
        self._implied: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        self._superseded: set[str] = set()
        for record in self._records.values():
            for source, kind, target in record.links:
                if source not in (record.key, target):
                    self._implied[source][kind, self._id(target)] = None
                if kind == "supersedes":
                    self._superseded.add(target)

    def records(self) -> Iterator[SourceRecord]:
        return (self._convert(stem, record) for stem, record in self._records.items())

    def _stem(self, key: str, kind: str = "") -> str:
        return stem_of(self._project, kind or self._parsed.kind, key if kind else self._scope + key)

    def _id(self, key: str) -> str:
        return self._ids.get(key) or node_id(USUAL_TYPES[self._parsed.kind], self._stem(key))

    def _warn(self, record: Record, cause: str) -> None:
        self._parsed.problems.append(Problem(record.origin, cause, False))

    def _convert(self, stem: str, record: Record) -> SourceRecord:
        fields, body, moved = header_and_body(record, self._project)
        if moved:
            self._warn(record, f"kept at the end of the body, as the header cannot hold it: {', '.join(moved)}")
        links = [link for link in dict.fromkeys(record.links) if link.source != link.target]
        own = [(kind, self._id(target)) for source, kind, target in links if source == record.key]
        inbound = [(kind, self._id(source)) for source, kind, target in links if target == record.key]
        own.sort(key=lambda edge: edge[0] in _LOOSE)
        spare = [edge for edge in own[OWN_EDGES:] if edge[0] in _LOOSE]
        if lost := [edge for edge in own[OWN_EDGES:] if edge[0] not in _LOOSE] + inbound[INBOUND_EDGES:]:
            self._warn(record, f"too many links for one node; left out: {', '.join(map(' '.join, lost))}")
        main = SourceNode(id=self._ids[record.key], fields=fields, body="", edges=own[:OWN_EDGES])
        status = "superseded" if record.key in self._superseded else record.status
        nodes = _with_parts(main, stem, split(body, PIECE_BYTES), spare, status if status in _WITHDRAWN else "")
        if len(nodes) > 1:
            self._warn(record, f"it is long, so it is split into {len(nodes)} linked nodes")
        return SourceRecord(
            origin=storable(record.origin),
            nodes=nodes,
            inbound=inbound[:INBOUND_EDGES],
            implied=list(self._implied.get(record.key, ()))[: limits.EDGES],
            elsewhere=sorted({other for _, other in own + inbound} - self._present),
            has_unresolved_links=record.has_unresolved_links,
        )


def _with_parts(main: SourceNode, stem: str, pieces: list[str], spare: Ends, status: str) -> list[SourceNode]:
    """Return the main node and a node for each further piece. Parts are artifacts, so a long task is queued once."""
    main.body = pieces[0]
    nodes = [main]
    shares = [spare[start : start + OWN_EDGES] for start in range(0, len(spare), OWN_EDGES)]
    title = clip(str(main.fields["title"]), limits.TITLE_CHARS - 20)
    for number, (piece, share) in enumerate(zip_longest(pieces[1:], shares), 2):
        body = piece or f"More links of {main.id}."
        fields: dict[str, Value] = {
            "type": "artifact",
            "project": main.fields["project"],
            "title": f"{title} (part {number})",
            "summary": opening(body) or title,
            **({"status": status} if status else {}),
            **({"date": main.fields["date"]} if "date" in main.fields else {}),
        }
        edges = [("derived-from", main.id), *(share or ())]
        part = SourceNode(id=part_id(stem, number), fields=fields, body=body, edges=edges)
        nodes[-1].body = f"{nodes[-1].body}\n\nContinued in {part.id}.".strip()
        nodes[-1].edges.append(("mentions", part.id))
        nodes.append(part)
    return nodes


def stem_of(project: str, kind: str, key: str) -> str:
    """Return an id without its prefix. It ends in a hash unless the project, kind and key can be read back from it."""
    key = unicodedata.normalize("NFC", key)
    plain = f"{project}-{kind}-{key}"
    is_clear = _KIND_WORDS.isdisjoint(project.split("-")) and not _RESERVED_END.search(key)
    if is_clear and len(plain) <= _STEM_CHARS and KEBAB.fullmatch(plain):
        return plain
    digest = hashlib.sha256(f"{project}\0{kind}\0{key}".encode(errors="backslashreplace")).hexdigest()
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", key) if not unicodedata.combining(char))
    readable = kebab(f"{project[:_PROJECT_CHARS]}-{kind}-{unaccented}")[: _STEM_CHARS - _HASH_CHARS - 1]
    return f"{readable.strip('-')}-{digest[:_HASH_CHARS]}"


def node_id(node_type: str, id_stem: str) -> str:
    return f"{_PREFIXES.get(node_type, node_type)}-{id_stem}"


def part_id(id_stem: str, number: int) -> str:
    return f"art-{id_stem}-part-{number}"

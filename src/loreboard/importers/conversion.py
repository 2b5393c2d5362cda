"""Convert records to nodes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from loreboard import limits
from loreboard.importers.header import header_and_body, opening, storable
from loreboard.importers.naming import (
    TRACKERS,
    USUAL_TYPES,
    Earlier,
    beads_stems,
    decision_names,
    earlier_names,
    node_id,
    part_id,
    stem_of,
    tracker_names,
)
from loreboard.importers.record import ParsedSource, Problem, Record
from loreboard.importers.splitting import split
from loreboard.model.api.imports import SourceNode, SourceRecord
from loreboard.model.header import Value, clip

# Both leave room for what people add afterwards.
PIECE_BYTES = limits.BODY_BYTES - 700
OWN_EDGES = 30
INBOUND_EDGES = 150

# These edges only point a reader on, so they can move to a part.
_LOOSE = ("mentions", "relates-to")
_WITHDRAWN = ("superseded", "rejected", "abandoned")

Ends = list[tuple[str, str]]


class Conversion:
    """Converts one source's records, and adds to its problems.

    `scope` is a prefix for each key.
    """

    def __init__(self, parsed: ParsedSource, project: str, scope: str, earlier: Earlier) -> None:
        self._parsed, self._project, self._scope = parsed, project, scope
        self._records: dict[str, Record] = {}
        self._kept = earlier.kept
        taken = {one.partition("-")[2] for one in self._kept.values()}
        names = decision_names(parsed.records, project, earlier)
        self._stems = beads_stems(parsed, project, earlier)
        stored = tracker_names(parsed, project, earlier, self._stem)
        for record in (*parsed.records, *(one for one in parsed.left_out if one.key in stored)):
            name = names.get(record.key) if record.naming else None
            stem = name.stem if name else self._stem(record.key)
            stem = stored[record.key].stem if record.key in stored else stem
            if record.key in self._kept:
                stem = self._kept[record.key].partition("-")[2]
            elif stem in taken:
                # A note that had this path has since moved.
                stem = self._stem(f"/{record.key}")
            first = self._records.setdefault(stem, record)
            if first is not record:
                parsed.problems.append(Problem(record.origin, f"it has the same id as {first.origin}", True))
        self._ids = {record.key: node_id(record.type, stem) for stem, record in self._records.items()}
        self._ids |= {key: name.id for key, name in stored.items()}
        # A decision record that came in as a note keeps that id.
        self._ids |= {key: name.id for key, name in names.items() if key in self._ids}
        self._ids |= self._kept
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

    def _stem(self, key: str) -> str:
        return self._stems.get(key) or stem_of(self._project, self._parsed.kind, self._scope + key)

    def _id(self, key: str) -> str:
        return self._ids.get(key) or node_id(USUAL_TYPES[self._parsed.kind], self._stem(key))

    def _earlier_ids(self, record: Record) -> list[str]:
        """Return the ids that an earlier import may have given a record."""
        if record.naming:
            return [name.id for name in earlier_names(record, self._project)]
        notes = [stem_of(self._project, "note", path.casefold()) for path in record.note_paths[:1]]
        own = dict.fromkeys([self._stem(record.key), stem_of(self._project, self._parsed.kind, record.key)])
        stems = [*own, *notes] if self._parsed.kind in TRACKERS else []
        return [node_id(kind, stem) for stem in stems for kind in ("task", "issue", "artifact")]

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
            has_moved=record.key in self._kept,
            has_unresolved_links=record.has_unresolved_links,
            earlier_ids=self._earlier_ids(record),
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

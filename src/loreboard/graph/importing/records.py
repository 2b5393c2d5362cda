"""Stage another tool's records: each with all of its parts or not at all, under the rules of any write."""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from loreboard import limits
from loreboard.errors import Conflict, Invalid, LoreError
from loreboard.graph.importing import provenance
from loreboard.graph.importing.provenance import BASE, LINKS, PARTS, is_part_id, parts_stem, stated_inbound
from loreboard.graph.people.actors import is_present, name_of
from loreboard.graph.writes import edits, validation
from loreboard.graph.writes.credentials import refuse_credentials, withheld
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import stage
from loreboard.model.api.imports import Choices, Result, SourceNode, SourceRecord, Verdict
from loreboard.model.api.nodes import AddEdge, NameEdge
from loreboard.model.dates import timestamp
from loreboard.model.header import Value, split_items
from loreboard.model.node import RETRACTION_FIELDS, SOURCE_REMOVED, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import raise_if_any

# The folder or repository that a record is from. Another one may use the same numbers.
PLACE = "imported_from"
_RETIRED = "its source no longer has this part"
_NAMESAKES = 3
_PLAIN_TYPES = frozenset({"task", "issue", "decision", "note", "artifact"})
_NOT_FIELDS = frozenset({"id", "edges", BASE, LINKS, PARTS})


class Importer:
    """Stages one batch of records on a draft, and caches the look-ups that the batch needs.

    Nobody watches a sync, so it keeps each node's author, and merges all of a record but the fields in conflict.
    """

    def __init__(self, draft: Draft, choices: Choices, batch: Iterable[SourceRecord], *, is_sync: bool = False) -> None:
        self._draft, self._choices, self._is_sync = draft, choices, is_sync
        self._conflicts: list[str] = []
        self._batch = {record.nodes[0].id for record in batch}

    def take(self, record: SourceRecord) -> Result:
        warnings: list[str] = []
        outcome: Verdict
        self._conflicts = []
        try:
            outcome, cause = self._take(record, warnings), "; ".join(self._conflicts)
        except LoreError as error:
            outcome = "broken" if isinstance(error, Invalid) else "refused"
            cause = withheld("; ".join(error.details or [error.message]))
        node_id = withheld(record.nodes[0].id) if cause else record.nodes[0].id
        result = Result(origin=record.origin, id=node_id, outcome=outcome, cause=cause, warnings=warnings)
        # A document's id comes from its file name, so a rename makes a new one.
        if outcome == "created" and (node := self._draft.nodes[node_id]).type in ("decision", "artifact"):
            result.namesakes = self._titled.get((node.project, node.title), [])[:_NAMESAKES]
        return result

    def mark_removed(self, node_id: str, commit: str) -> Result:
        """Mark an imported record and its parts as no longer in their source."""
        draft, node = self._draft, self._draft.nodes.get(node_id)
        if node is None or SOURCE_REMOVED in node.extra or not self._began_as_record(node):
            return Result(origin=node_id, id=node_id, outcome="unchanged")
        mark = {SOURCE_REMOVED: commit[:12]}
        main, *parts = (draft.file(one.id).with_fields(mark) for one in (node, *provenance.parts_of(draft, node)))
        try:
            stage(draft, main, parts, summary=f"Mark {node_id} as removed")
        except LoreError as error:
            return Result(origin=node_id, id=node_id, outcome="refused", cause=error.message)
        return Result(origin=node_id, id=node_id, outcome="updated")

    def _take(self, record: SourceRecord, warnings: list[str]) -> Verdict:
        draft, nodes = self._draft, self._completed(record)
        old = draft.nodes.get(nodes[0].id)
        if old and all(self._is_current(node) for node in nodes):
            return "unchanged"
        place = nodes[0].fields.get(PLACE)
        if old and place and old.text(PLACE) not in ("", place) and not self._choices.force and not record.has_moved:
            raise Conflict(
                f"{old.id} came from {old.text(PLACE)}; give this source its own --project, "
                "or use --update --force if it has moved"
            )
        if old and (record.is_older or provenance.is_older(nodes[0], old)) and not self._choices.force:
            # A checkout that lacks the graph's commit cannot tell whether it is behind or unrelated.
            source = "a later version or another repository" if record.is_older else "a later version"
            warnings.append(f"{old.id} is from {source}, and is kept; --update --force takes this one")
            return "unchanged"
        if old and not self._choices.update:
            return "differs"
        files = [self._file(node, record, old, warnings) for node in nodes if not self._is_current(node)]
        files += self._retired(old, nodes)
        check_status = old is not None and old.status != files[0].get("status") and not self._began_as_record(old)
        if old and all(one.get("id") in draft.nodes and one.text == draft.file(one.get("id")).text for one in files):
            return "unchanged"
        is_authored = old and self._is_sync and files[0].get("id") == old.id and self._began_as_record(old)
        earlier = draft.file(nodes[0].id) if is_authored else None
        stage(draft, files[0], files[1:], summary=f"Import {nodes[0].id}", check_status=check_status, text_from=earlier)
        self._link_inbound(nodes[0].id, stated_inbound(old), warnings)
        absent = (other for other in record.elsewhere if other not in draft.nodes)
        warnings += [f"it is linked with {other}, which is not imported yet" for other in absent]
        return "updated" if old else "created"

    def _completed(self, record: SourceRecord) -> list[SourceNode]:
        """Return a record's nodes, with assignees resolved and the fields that later imports need."""
        main, *parts = map(self._dated, record.nodes)
        if len({node.id for node in record.nodes}) < len(record.nodes):
            raise Invalid("two of its nodes have the same id")
        if any(not _NOT_FIELDS.isdisjoint(map(str.lower, node.fields)) for node in record.nodes):
            raise Invalid(f"these cannot be among the fields: {', '.join(sorted(_NOT_FIELDS))}")
        fields = dict(main.fields)
        kept_edges, kept_inbound = self._links_outside_batch(main.id) if record.has_unresolved_links else ([], [])
        if inbound := {*record.inbound, *kept_inbound}:
            fields[LINKS] = ", ".join(sorted(map(" ".join, inbound)))
        if parts:
            fields[PARTS] = f"{len(parts)} {parts[-1].id}"
        matches = (self._people.get(name.casefold(), ()) for name in split_items(str(fields.get("assignees", ""))))
        assigned = [("assigned", person) for found in matches if len(found) == 1 for person in found]
        edges = validation.edges_that_fit([*main.edges, *assigned, *kept_edges])
        return [main.model_copy(update={"fields": fields, "edges": edges}), *parts]

    def _links_outside_batch(self, node_id: str) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
        """Return the edges from and to a record that it stated earlier, and whose other end this batch lacks.

        An import of fewer files cannot resolve those links, which does not mean that the source dropped them.
        """
        draft = self._draft
        old = draft.nodes.get(node_id)
        if old is None:
            return [], []

        def is_outside(other: str) -> bool:
            is_record = other in draft.nodes and BASE in draft.nodes[other].extra
            # Parts are recognised by their ids, since a retracted one has no edge to its record.
            return is_record and other not in self._batch and not is_part_id(other)

        hashes = old.text(BASE).split()
        held = (Node.of(draft.file(node_id), as_written=True) if old.retracted else old).edges
        edges = [(kind, to) for kind, to in held if provenance.edge_hash(kind, to) in hashes and is_outside(to)]
        return edges, [(kind, source) for kind, source in stated_inbound(old) if is_outside(source)]

    def _began_as_record(self, node: Node) -> bool:
        """Return whether an import created a node, so its source may close it. History cannot be forged."""
        stored = self._draft.base.nodes.get(node.id)
        first = deque(self._draft.archive.versions(stored) if stored else (), maxlen=1)
        return all(one.file.get(BASE) and one.file.get("authored_via") == "import" for one in first)

    def _is_current(self, source: SourceNode) -> bool:
        stored = self._draft.nodes.get(source.id)
        if stored is None or SOURCE_REMOVED in stored.extra or stored.text(BASE) != provenance.base_of(source):
            return False
        return not _is_retired(stored) and not self._has_import_day(stored)

    def _has_import_day(self, node: Node) -> bool:
        """Return whether a node's date is only the day on which an undated record was imported."""
        stored = self._draft.base.nodes.get(node.id)
        if stored is None or not node.date or provenance.source_date(node):
            return False
        return deque(self._draft.archive.versions(stored), maxlen=1)[0].file.get("date") == node.date

    def _dated(self, source: SourceNode) -> SourceNode:
        """Return a node with the date that an earlier import gave it, if it has none: a shallow clone knows fewer."""
        stored = self._draft.nodes.get(source.id)
        if "date" in source.fields or stored is None or not provenance.is_date_imported(stored):
            return source
        return source.model_copy(update={"fields": {**source.fields, "date": stored.date}})

    def _file(self, source: SourceNode, record: SourceRecord, main: Node | None, warnings: list[str]) -> NodeFile:
        draft = self._draft
        stored = draft.nodes.get(source.id)
        if stored is None:
            file = self._new_file(source, record, main, warnings)
        else:
            file, conflicts = provenance.merged(draft, draft.file(source.id), source, keep_edits=self._is_sync)
            if conflicts and self._is_sync:
                self._conflicts.append(
                    f"{source.id} keeps its edited {', '.join(conflicts)}, which the source has changed too; "
                    "`loreboard import --update --force` takes the source's"
                )
            elif conflicts and not self._choices.force:
                raise Conflict(
                    f"{source.id} has changed both here and in the source ({', '.join(conflicts)}); "
                    "--force takes the source's"
                )
            if self._has_import_day(stored):
                file = file.with_fields({"date": source.fields.get("date")})
            elif stored.date and not provenance.source_date(stored):
                # Someone here knew the date that the source lacked.
                file = file.with_fields({"date": stored.date})
            if _is_retired(stored):
                file = file.with_fields(dict.fromkeys(RETRACTION_FIELDS))
        refuse_credentials(file.text)
        node, before = Node.of(file), draft.file(source.id) if stored else None
        # A record keeps its id when its source turns out to mean another plain type.
        keeps_id = stored is not None and BASE in stored.extra and {stored.type, node.type} <= _PLAIN_TYPES
        is_new = stored is None or (stored.type != node.type and not keeps_id)
        errors = validation.write_errors(file, node, draft.registry, is_new=is_new, stored=before)
        raise_if_any(islice(errors, limits.PROBLEMS))
        return file

    def _new_file(self, source: SourceNode, record: SourceRecord, main: Node | None, warnings: list[str]) -> NodeFile:
        draft = self._draft
        # Stamped now, so that staging need not write the header again.
        fields: dict[str, Value] = {**draft.stamp}
        if main and main.retracted:
            fields |= {key: main.text(key) for key in RETRACTION_FIELDS if main.text(key)}
        stated = [*record.implied, *self._awaited.get(source.id, ())] if source.id == record.nodes[0].id else []
        edges = [edge for edge in dict.fromkeys(stated) if edge not in source.edges]
        room = limits.EDGES - len(source.edges)
        if len(edges) > room:
            warnings.append(f"other records give it more than the {limits.EDGES} edges that a node can have")
        return provenance.created(source, fields, edges[:room])

    def _retired(self, old: Node | None, nodes: list[SourceNode]) -> list[NodeFile]:
        """Return retracted files for the parts that a shortened text no longer has."""
        draft = self._draft
        stem = parts_stem(old) if old else ""
        fields = {"retracted": timestamp(draft.now.timestamp()), "retracted_reason": _RETIRED} if stem else {}
        files, number = [], len(nodes) + 1
        while stem and (part := draft.nodes.get(f"{stem}-{number}")):
            if part.text(BASE) and not part.retracted:
                files.append(draft.file(part.id).with_fields(fields))
            number += 1
        return files

    def _link_inbound(self, node_id: str, before: list[tuple[str, str]], warnings: list[str]) -> None:
        """Make the changes that this record asks for in other nodes' edges."""
        draft = self._draft
        now = stated_inbound(draft.nodes[node_id])
        for kind, source in sorted({*before} ^ {*now}):
            other, is_wanted = draft.nodes.get(source), (kind, source) in now
            if other is None or is_wanted == ((kind, node_id) in other.edges):
                continue
            try:
                if is_wanted:
                    edits.add_edge(draft, AddEdge(id=source, type=kind, to=node_id))
                elif provenance.edge_hash(kind, node_id) not in other.text(BASE).split():
                    edits.remove_edge(draft, NameEdge(id=source, type=kind, to=node_id))
            except LoreError as error:
                warnings.append(f"the link {source} {kind} {node_id} is left as it was: {error.message}")

    @cached_property
    def _awaited(self) -> dict[str, list[tuple[str, str]]]:
        """The edges that records imported earlier give to nodes that had not arrived."""
        graph = self._draft.base
        awaited = defaultdict(list)
        for node in graph.nodes.values():
            if LINKS in node.extra and not node.retracted:
                for kind, source in stated_inbound(node):
                    # Anyone can write that field, so it must not be a way to have an admin grant something.
                    if source not in graph.nodes and kind != "stewards" and kind in graph.registry.edge_types:
                        awaited[source].append((kind, node.id))
        return awaited

    @cached_property
    def _titled(self) -> dict[tuple[str, str], list[str]]:
        titled = defaultdict(list)
        for node in self._draft.base.nodes.values():
            if BASE in node.extra and not node.retracted:
                titled[node.project, node.title].append(node.id)
        return titled

    @cached_property
    def _people(self) -> dict[str, set[str]]:
        people = defaultdict(set)
        for person in self._draft.base.of_type("person"):
            if is_present(self._draft, person):
                names = person.id.removeprefix("person-"), name_of(person), person.text("email"), person.text("github")
                for name in names:
                    people[name.casefold()].add(person.id)
        return people


def _is_retired(node: Node) -> bool:
    return node.retracted and node.text("retracted_reason") == _RETIRED

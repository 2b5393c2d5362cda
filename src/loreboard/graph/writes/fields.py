"""Change some fields of a node, as it is now, and leave the rest of its file alone."""

import re
from collections.abc import Iterator, Sequence

from loreboard import limits
from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.graph.people.actors import person_node, refuse_offboarded
from loreboard.graph.queue import cycles
from loreboard.graph.writes import edits, validation
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import revision, stage
from loreboard.model.api.editing import EditNode
from loreboard.model.api.nodes import AddEdge, NameEdge, SetStatus, Written
from loreboard.model.api.priority import SetPriority
from loreboard.model.dates import is_iso_date
from loreboard.model.header import Value, clip, printable, split_items
from loreboard.model.node import CHILD_OF, LABELS, ON_HOLD, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted, raise_if_any

_DATES = ("needed_by", "wake")
# A list in a header is read without its brackets, and each item without its quotes.
_LOST_IN_A_LIST = re.compile(r"""^["'\[]|["'\]]$""")


def edit_node(draft: Draft, request: EditNode) -> Written:
    """Stage the changes. If it raises, some may be staged, so the caller must drop the draft."""
    given = request.model_dump(exclude={"id", "revision"}, exclude_defaults=True)
    if not given:
        raise Invalid("give a field to change")
    refuse_credentials("\n".join(map(str, [request.id, *given.values()])))
    before = edits.require_revision(draft, request.id, request.revision)
    if draft.nodes[request.id].retracted:
        raise Conflict(f"{request.id} is retracted; restore it first")
    warnings = [warning for step in _steps(draft, request) for warning in step.warnings]
    after = draft.file(request.id)
    if after.text == before.text and not warnings:
        return edits.unchanged(after)
    return Written(status="updated", id=request.id, revision=revision(after), warnings=warnings)


def _steps(draft: Draft, request: EditNode) -> Iterator[Written]:
    node_id = request.id
    yield _stage_text(draft, request)
    if request.priority is not None:
        yield edits.set_priority(draft, SetPriority(id=node_id, priority=request.priority))
    if request.parent is not None:
        yield from _move(draft, node_id, _unless_none(request.parent))
    if request.assignee is not None:
        yield from _replace_edges(draft, node_id, "assigned", _person(draft, _unless_none(request.assignee)))
    if request.status is not None:
        # The caller's revision was checked before the steps above changed it.
        seen = request.revision and revision(draft.file(node_id))
        yield edits.set_status(draft, SetStatus(id=node_id, status=request.status, revision=seen))


def _stage_text(draft: Draft, request: EditNode) -> Written:
    stored, node = draft.file(request.id), draft.nodes[request.id]
    texts = request.model_dump(include={"title", "summary", ON_HOLD, *_DATES}, exclude_none=True)
    fields: dict[str, Value | None] = {key: printable(text) or None for key, text in texts.items()}
    raise_if_any(
        f"{key}: {quoted(texts[key])} must be a real day, written YYYY-MM-DD"
        for key in _DATES
        if fields.get(key) and not is_iso_date(texts[key])
    )
    if request.body and request.summary is None and node.summary == _summary_of(stored.body):
        # Digests show the summary, which would go on saying what the body no longer does.
        fields["summary"] = _summary_of(request.body) or node.summary
    if request.assignee is not None:
        fields["assignees"] = None
    if request.parent is not None and node.targets(CHILD_OF) != [request.parent]:
        fields["parent"] = None
    labels = _labels(node.items(LABELS), request.add_labels, request.remove_labels)
    if labels != node.items(LABELS):
        fields[LABELS] = ", ".join(labels) or None
    file = stored.with_fields(fields)
    if request.body is not None:
        file = file.with_body(request.body)
    if (file.fields, file.body) == (stored.fields, stored.body):
        return edits.unchanged(stored)
    # An imported file may have faults already, which are not this edit's.
    known = set(_errors(draft, stored, stored))
    raise_if_any(error for error in _errors(draft, file, stored) if error not in known)
    return stage(draft, file, summary=f"Edit {request.id}")


def _errors(draft: Draft, file: NodeFile, stored: NodeFile) -> Iterator[str]:
    return validation.write_errors(file, Node.of(file), draft.registry, is_new=False, stored=stored)


def _summary_of(body: str) -> str:
    return clip(printable(body), limits.SUMMARY_CHARS)


def _labels(held: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> list[str]:
    new, unwanted = (split_items(printable(",".join(given))) for given in (added, removed))
    raise_if_any(
        f"the label {quoted(label)} cannot start or end with a quote or a bracket"
        for label in new
        if _LOST_IN_A_LIST.search(label)
    )
    labels: dict[str, str] = {}
    for label in (*held, *new):
        labels.setdefault(label.casefold(), label)
    dropped = {label.casefold() for label in unwanted}
    return [label for key, label in labels.items() if key not in dropped]


def _unless_none(name: str) -> str:
    return "" if name.strip().lower() == "none" else name.strip()


def _person(draft: Draft, name: str) -> str:
    if not name:
        return ""
    wanted = draft.actor.person if name == "me" else name
    person = person_node(draft, wanted) or person_node(draft, f"person-{name.lower()}")
    if person is None:
        raise NotFound(f"assignee: there is no person {quoted(name)}; give the id of a person node")
    refuse_offboarded(draft, person.id)
    return person.id


def _move(draft: Draft, node_id: str, parent: str) -> Iterator[Written]:
    """Give a node another parent. A cycle that lasts only while it has none is not worth a warning."""
    steps = list(_replace_edges(draft, node_id, CHILD_OF, parent))
    if steps:
        # Each step warns alike of anything else, so the last speaks for all.
        warnings = [*steps[-1].warnings, *cycles.name_uncovered(draft.base, draft, [draft.nodes[node_id]])]
        yield steps[-1].model_copy(update={"warnings": list(dict.fromkeys(warnings))})


def _replace_edges(draft: Draft, node_id: str, kind: str, to: str) -> Iterator[Written]:
    for other in draft.nodes[node_id].targets(kind):
        if other != to:
            yield edits.remove_edge(draft, NameEdge(id=node_id, type=kind, to=other))
    if to:
        yield edits.add_edge(draft, AddEdge(id=node_id, type=kind, to=to))

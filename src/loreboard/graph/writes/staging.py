"""The last steps of every write, whatever asked for it: upgrade, stamp, check, and stage on the draft."""

from collections.abc import Sequence

from loreboard.graph.code.confirmation import confirmation_for
from loreboard.graph.queue import cycles, dependencies
from loreboard.graph.writes import authority, schema_code
from loreboard.graph.writes.draft import Draft, Preview
from loreboard.graph.writes.reversal import without_cycles
from loreboard.model.api.nodes import Written
from loreboard.model.code_paths import PATHS
from loreboard.model.header import Value, one_line
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.model.problems import raise_if_any


def stage(
    draft: Draft,
    file: NodeFile,
    others: Sequence[NodeFile] = (),
    *,
    summary: str,
    check_status: bool = False,
    whole: bool = False,
    run_schema_code: bool = True,
    text_from: NodeFile | None = None,
    confirms: bool = True,
) -> Written:
    """Stage a file, with any others that change along with it; or raise, and stage none.

    With `check_status`, it must pass its type's status rules. Unless the file is written `whole`, it is not refused for
    a fault that it had before. If its text is taken from a stored file, `text_from`, it keeps that file's author.
    New text or paths count as a confirmation that the node holds for its files, if the write `confirms`.
    """
    file, *others = without_cycles(draft, [file, *others])
    # Decided before the upgrade, whose changes are not the actor's words.
    stamps = [_stamp_of(text_from) if text_from else stamp_for(draft, file), *(stamp_for(draft, one) for one in others)]
    stamps[0] |= _confirmation(draft, file) if confirms and not text_from else {}
    files = [
        _stamped(draft, schema_code.upgraded(draft, one) if run_schema_code else one, stamp)
        for one, stamp in zip((file, *others), stamps, strict=True)
    ]
    nodes = [Node.of(one) for one in files]
    for one, node in zip(files, nodes, strict=True):
        stored = draft.nodes.get(node.id)
        _check_authority(draft, stored, one, node)
        if run_schema_code:
            _validate(draft, one, excuse_old=stored is not None and not (whole and one is files[0]))
    authority.check_admin_left(draft, nodes)
    old = draft.nodes.get(nodes[0].id)
    # The others gain only an edge, but their upgrade can change anything.
    reviews = [
        authority.review(draft, draft.nodes.get(node.id), node, one) for one, node in zip(files, nodes, strict=True)
    ]
    for place, review in enumerate(reviews):
        if review is authority.Review.PROPOSED:
            files[place] = files[place].with_fields({"status": "proposed"})
            nodes[place] = Node.of(files[place])
    if old and check_status and reviews[0] is not authority.Review.PROPOSED:
        authority.check_status(draft, _as_written(files[0], nodes[0]))
    for one, node in zip(files, nodes, strict=True):
        if run_schema_code and node.id in draft.nodes:
            schema_code.check_transition(draft, one, node)
    warnings = [
        review.value if node is nodes[0] else f"{node.id}: {review.value}"
        for node, review in zip(nodes, reviews, strict=True)
        if review
    ]
    warnings += _check_dependencies(draft, nodes)

    if others or old is None or files[0].text != draft.file(old.id).text:
        for one, node in zip(files, nodes, strict=True):
            draft.stage(one, node)
        draft.summaries.append(summary)
    draft.counts.update("solo_approvals" for review in reviews if review is authority.Review.SOLO)
    return Written(
        status="updated" if old else "created", id=nodes[0].id, revision=revision(files[0]), warnings=warnings
    )


def _check_dependencies(draft: Draft, nodes: list[Node]) -> list[str]:
    """Refuse nodes that would form a cycle, and return the warnings about work that they leave waiting."""
    # An import keeps what its source says, and warns once it has the whole batch.
    if draft.actor.via == "import":
        return []
    after = Preview(draft, nodes)
    cycles.refuse_new(draft, after, nodes)
    return [*cycles.name_uncovered(draft, after, nodes), *dependencies.closing_warnings(draft, after, nodes)]


def stamp_for(draft: Draft, file: NodeFile) -> dict[str, Value | None]:
    """Return the fields that say who wrote a file: the actor if its text is new, and else the stored ones."""
    stored = draft.file(file.get("id")) if file.get("id") in draft.nodes else None
    return _stamp_of(stored) if stored and _text(stored) == _text(file) else {**draft.stamp}


def _confirmation(draft: Draft, file: NodeFile) -> dict[str, Value | None]:
    if PATHS not in file.fields:
        return {}
    stored = draft.file(file.get("id")) if file.get("id") in draft.nodes else None
    is_same = stored and (_text(stored), stored.fields.get(PATHS)) == (_text(file), file.fields.get(PATHS))
    return confirmation_for(draft, file, stored, is_new=not is_same)


def _text(file: NodeFile) -> tuple[str, ...]:
    """Return what a file says, as opposed to its state and links. Rewrapping a header's value changes nothing."""
    kind = file.get("type").lower()
    keys = ("title", "summary", *(("kind", "schema_version") if kind in authority.REVIEWED_TYPES else ()))
    return kind, file.body, *(one_line(file.get(key)) for key in keys)


def _stamp_of(file: NodeFile) -> dict[str, Value | None]:
    return {key: file.fields.get(key) for key in ("author", "authored_via")}


def _stamped(draft: Draft, file: NodeFile, stamp: dict[str, Value | None]) -> NodeFile:
    if file.get("retracted") and Node.of(file).retracted:
        old = draft.nodes.get(file.get("id"))
        stamp["retracted_by"] = (old and old.retracted and old.text("retracted_by")) or draft.actor.author
    return file.with_fields(stamp)


def _check_authority(draft: Draft, stored: Node | None, file: NodeFile, node: Node) -> None:
    was = _as_written(draft.file(node.id), stored) if stored and stored.retracted else stored
    authority.check_permission(draft, was, _as_written(file, node))
    authority.check_retraction(draft, stored, node, _as_written(file, node))


def _as_written(file: NodeFile, node: Node) -> Node:
    """Return a node without its retraction. Checks need that, or undoing one would let unchecked content in."""
    return Node.of(file, as_written=True) if node.retracted else node


def _validate(draft: Draft, file: NodeFile, *, excuse_old: bool) -> None:
    problems = schema_code.validation_errors(draft, file)
    if problems and excuse_old:
        known = schema_code.validation_errors(draft, draft.file(file.get("id")))
        problems = [problem for problem in problems if problem not in known]
    raise_if_any(problems)


def revision(file: NodeFile) -> str:
    return revision_of(file.text.encode())

"""Confirm a node, follow renames in its paths, and keep what clients find of its files until the next confirmation."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from loreboard import limits
from loreboard.errors import Invalid, LoreError
from loreboard.graph.code.confirmation import CONFIRMED_AT, CONFIRMED_BY, confirmed_now, confirmed_time
from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import is_live
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import stage
from loreboard.model import assumption
from loreboard.model.api.drift import Checked, Confirm, DriftMark, WatchedNode
from loreboard.model.api.nodes import Written
from loreboard.model.code_paths import PATHS, expanded, header_value, normalized, paths_errors
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import raise_if_any


def confirm(draft: Draft, request: Confirm) -> Written:
    refuse_credentials(" ".join([request.id, *request.paths]))
    stored = draft.file(request.id)
    if draft.nodes[request.id].retracted:
        raise Invalid(f"{request.id} is retracted; restore it before you confirm it")
    fields, verb = confirmed_now(draft, draft.actor.author), "Confirm"
    if assumption.Assumption.of(draft.nodes[request.id]):
        is_about_files = PATHS in stored.fields or request.paths
        fields = {**(fields if is_about_files else {}), assumption.CONFIRMED_AT: fields[CONFIRMED_AT]}
    file = stored.with_fields(fields)
    if "paths" in request.model_fields_set:
        file, verb = _with_paths(file, expanded(request.paths)), "Repoint"
    return stage(draft, file, summary=f"{verb} {request.id}")


def follow_renames(draft: Draft, checked: Iterable[Checked]) -> list[str]:
    """Give nodes' paths their new names, and return those nodes. It confirms nothing, since nobody has read them."""
    repointed = []
    for one in checked:
        node = draft.nodes[one.id]
        before = paths_of(node)
        after = list(dict.fromkeys(normalized(one.moved.get(path, "")) or path for path in before))
        if after != before and confirmed_time(node) == one.confirmed:
            # One node that may not be written must not hold up the others.
            with suppress(LoreError):
                refuse_credentials(" ".join(after))
                file = _with_paths(draft.file(node.id), after)
                stage(draft, file, summary=f"Follow a rename in the paths of {node.id}", confirms=False)
                repointed.append(node.id)
    return repointed


def _with_paths(stored: NodeFile, paths: list[str]) -> NodeFile:
    raise_if_any(paths_errors(paths))
    file = stored.with_fields({PATHS: header_value(paths)})
    if len(file.header.encode()) > max(limits.HEADER_BYTES, len(stored.header.encode())):
        raise Invalid(f"with these paths the header of {file.get('id')} would pass {limits.HEADER_BYTES} bytes")
    return file


def paths_of(node: Node) -> list[str]:
    return list(dict.fromkeys(filter(None, map(normalized, node.items(PATHS)))))


def is_watched(graph: Graph, node: Node) -> bool:
    return PATHS in node.extra and is_live(graph, node)


def own_projects(graph: Graph, project: str) -> set[str]:
    """Return the `project` values whose nodes' paths are in this repository. "" is one if the graph has no other."""
    repo = graph.projects.resolve(project)
    is_alone = all(one.id == repo or one.retracted for one in graph.of_type("repo"))
    return {*graph.projects.names(project), *([""] if is_alone else [])} if project else set()


def watched(node: Node, record: Mapping[str, Any] | None) -> WatchedNode:
    """Return a node with what is stored of its files, less what a later confirmation has settled."""
    paths, confirmed = paths_of(node), confirmed_time(node)
    known = record if record and record["confirmed"] == confirmed else {}
    return WatchedNode(
        id=node.id,
        paths=paths,
        confirmed=confirmed,
        is_accepted=bool(node.text(CONFIRMED_BY)),
        sketches={path: found for path, found in known.get("sketches", {}).items() if path in paths},
        commit=known.get("commit", ""),
        seen=known.get("seen", []),
        state=known.get("state", ""),
        marks=[DriftMark(**mark) for mark in known.get("marks", ()) if mark["path"] in ("", *paths)],
    )


def updated(node: Node, record: Mapping[str, Any] | None, checked: Checked, time: int) -> dict[str, Any] | None:
    """Return a node's record with what a client found. None if that was of an earlier confirmation or commit."""
    known, last = watched(node, record), record["time"] if record else 0
    if checked.confirmed != known.confirmed or (checked.state and time < last):
        return None
    for path in set(checked.sketches).intersection(known.paths):
        known.sketches[path] = list(dict.fromkeys(known.sketches.get(path, []) + checked.sketches[path]))[
            : limits.FILE_SKETCHES
        ]
    known.commit = known.commit or checked.commit
    # With no state, the next sync checks the node again, against the new sketches.
    known.state = checked.state
    if checked.state:
        known.marks = [mark for mark in checked.marks if mark.path in known.paths]
        known.seen = [path for path in known.paths if path in (*known.seen, *checked.seen)]
    return known.model_dump(exclude={"paths", "is_accepted"}) | {"time": max(time, last)}

"""Run a schema's JavaScript on a write: its upgrades, `validate` and `transitions`."""

import json
from typing import Any

from loreboard import limits
from loreboard.errors import Forbidden, Invalid, TransitionDenied
from loreboard.graph.lifecycle import resolutions, successor
from loreboard.graph.people.actors import is_offboarded, stewards_root
from loreboard.graph.schemas import Schema, read_version
from loreboard.graph.writes import validation
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.model.header import Edge, Value, clip, is_key
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile, all_js
from loreboard.model.problems import quoted
from loreboard.model.scripts import ScriptError, script_node


def _schema(draft: Draft, file: NodeFile, function: str = "") -> Schema | None:
    # `token mint --admin` recovers access, so no schema code may block it.
    return None if draft.actor.via == "cli" else draft.registry.schema_of(file.get("type").lower(), exporting=function)


def code_errors(draft: Draft, node: Node, file: NodeFile) -> list[str]:
    """Return an error if the JavaScript in a schema, workflow or lens does not load."""
    code = all_js(file.body) if node.type in ("schema", "workflow", "lens") else ""
    try:
        if code:
            draft.scripts.check(code)
    except ScriptError as error:
        return [f"the js code does not load: {error}"]
    return []


def upgraded(draft: Draft, file: NodeFile) -> NodeFile:
    """Return a file at its schema's version, by running the upgrades that it has not had yet."""
    schema = _schema(draft, file)
    if schema is None:
        return file
    own = read_version(file.get("schema_version"))
    if own > schema.version:
        raise Invalid(f"{file.get('id')} has a schema_version newer than that of {schema.id}")
    hops = schema.payload.upgrades
    if not hops:
        return file
    before = file
    for hop in (hop for hop in hops if read_version(hop.start) >= own):
        try:
            file = _merged(file, draft.scripts.call(schema.code, hop.fn, script_node(file)))
        except (ScriptError, Invalid) as error:
            raise Invalid(f"upgrade {hop.fn}() of {schema.id} failed: {error}") from None
    if file is not before:
        refuse_credentials(file.text, before.text)
        # Even under an admin's write: the admin did not ask for it.
        if len({stewards_root(Node.of(one), draft.root_id) for one in (before, file)}) > 1:
            raise Forbidden(f"an upgrade by {schema.id} may not add or remove a stewards edge to {draft.root_id}")
        if len({is_offboarded(Node.of(one)) for one in (before, file)}) > 1:
            raise Forbidden(f"an upgrade by {schema.id} may not offboard a person, or bring one back")
        known = set(_write_errors(draft, before))
        if problems := [problem for problem in _write_errors(draft, file) if problem not in known]:
            raise Invalid(*(f"after the upgrade by {schema.id}, {problem}" for problem in problems))
    return file.with_fields({"schema_version": hops[-1].to})


def _write_errors(draft: Draft, file: NodeFile) -> list[str]:
    return list(validation.write_errors(file, Node.of(file), draft.registry, is_new=False))


def _merged(file: NodeFile, result: Any) -> NodeFile:
    if not isinstance(result, dict | None):
        raise Invalid("it must return an object")
    current = script_node(file)
    changed = {key: value for key, value in (result or {}).items() if value != current.get(key) and key != "file"}
    if bad := [key for key in changed if key in ("id", "type") or not is_key(key)]:
        raise Invalid(f"it cannot set {quoted(bad[0])}")
    if "body" in changed:
        file = file.with_body(_scalar(changed.pop("body") or ""))
    if "edges" in changed:
        file = _with_edges(file, changed.pop("edges") or [])
    return file.with_fields({key: _value(value) for key, value in changed.items()})


def _with_edges(file: NodeFile, edges: Any) -> NodeFile:
    # The exact limit is checked on the result, since some edges do not count.
    most = limits.EDGES + len(file.edges)
    if not isinstance(edges, list) or len(edges) > most or not all(isinstance(one, dict) for one in edges):
        raise Invalid(f"edges must be a list of at most {limits.EDGES} objects with type and to")
    file = file.with_edges_replaced([None] * len(file.edge_entries))
    for edge in edges:
        pairs = {key: _scalar(value) for key, value in edge.items()}
        if not ({"type", "to"} <= pairs.keys() and all(map(is_key, [*pairs, *pairs.values()]))):
            raise Invalid("each edge needs a type and a to, in letters, digits and hyphens")
        file = file.with_edge(Edge(pairs.pop("type"), pairs.pop("to"), tuple(pairs.items())))
    return file


def _value(value: Any) -> Value | None:
    if isinstance(value, list):
        return [_scalar(item) for item in value]
    return None if value is None else _scalar(value)


def _scalar(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def validation_errors(draft: Draft, file: NodeFile) -> list[str]:
    schema = _schema(draft, file, "validate")
    if schema is None:
        return []
    try:
        found = draft.scripts.call(schema.code, "validate", script_node(file))
    except ScriptError as error:
        raise Invalid(f"validate() of {schema.id} failed: {error}") from None
    if not isinstance(found, list | None):
        raise Invalid(f"validate() of {schema.id} must return a list of errors")
    return [clip(_scalar(problem), 500) for problem in (found or [])[: limits.PROBLEMS]]


def check_transition(draft: Draft, file: NodeFile, node: Node) -> None:
    schema = _schema(draft, file, "transitions")
    if schema is None:
        return
    current, proposed = script_node(draft.file(node.id)), script_node(file)
    try:
        verdict = draft.scripts.call(schema.code, "transitions", current, proposed, _view(draft, node))
    except ScriptError as error:
        raise TransitionDenied(f"transitions() of {schema.id} failed: {error}") from None
    verdict = verdict if isinstance(verdict, dict) else {}
    if verdict.get("allow") is not True:
        raise TransitionDenied(clip(_scalar(verdict.get("reason") or f"{schema.id} does not allow this"), 500))


def _view(draft: Draft, node: Node) -> dict[str, Any]:
    actor = draft.actor
    resolvers = {found.by.id: found.by for found in resolutions(draft, node)}
    return {
        "actor": {"name": actor.name, "email": actor.email, "via": actor.via},
        "resolvers": [
            {"id": one.id, "type": one.type, "status": one.status or None} for _, one in sorted(resolvers.items())
        ],
        "targets": {to: _target(draft, to) for _, to in node.edges},
    }


def _target(draft: Draft, node_id: str) -> dict[str, Any]:
    node = draft.nodes.get(node_id)
    if node is None:
        return {"exists": False}
    superseded = successor(draft, node_id) is not None
    return {"exists": True, "type": node.type, "status": node.status or None, "superseded": superseded}

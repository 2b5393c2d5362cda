"""Operations that change nodes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from loreboard.errors import Invalid, LoreError
from loreboard.graph import edits
from loreboard.graph.draft import Draft
from loreboard.model.node import SLUG, Actor
from loreboard.model.replies import Batch, Refused, Written
from loreboard.model.requests import IfExists, PutNode, PutNodes
from loreboard.services.core import Core

R = TypeVar("R")


def committing(edit: Callable[[Draft, R], Written]) -> Callable[[Core, Actor, R], Written]:
    """Make an operation of an edit."""
    return lambda core, actor, request: core.edit(actor, lambda draft: edit(draft, request))


def put_nodes(core: Core, actor: Actor, request: PutNodes) -> Batch:
    results = core.edit(
        actor, lambda draft: [_put(draft, entry, request.if_exists) for entry in request.nodes]
    )
    return Batch(results=results)


def _put(draft: Draft, entry: Any, if_exists: IfExists) -> Written | Refused:
    fields = entry if isinstance(entry, dict) else {"node": entry}
    try:
        return edits.put_node(
            draft, PutNode.decode({**fields, "if_exists": fields.get("if_exists") or if_exists})
        )
    except LoreError as error:
        return Refused(**error.fields(), id=_claimed_id(fields.get("node")))


def _claimed_id(text: Any) -> str | None:
    with suppress(Invalid):
        node_id = edits.read_written(text).get("id") if isinstance(text, str) else ""
        return node_id if SLUG.fullmatch(node_id) else None
    return None

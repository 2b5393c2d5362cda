"""Plan and apply a lens's action on a node."""

import re
from collections.abc import Mapping

from loreboard.errors import Conflict, Forbidden, Invalid, NotFound
from loreboard.graph.lenses import query
from loreboard.graph.lenses.definition import read_lens
from loreboard.graph.lenses.fields import Fields
from loreboard.graph.lenses.params import Params
from loreboard.graph.writes import edits
from loreboard.graph.writes.draft import Draft, require
from loreboard.graph.writes.staging import revision
from loreboard.model.api.nodes import PutNode, Written
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

# Anyone can write a button's label, so a click must not approve code or use an admin's rights.
_GUARDED_TYPES = ("schema", "workflow", "person")
_FIELD = re.compile(r"(?!edges$)[A-Za-z_][\w-]*", re.ASCII)


def plan(fields: Fields, lens: NodeFile, params: Params, action_id: str, node_id: str) -> tuple[Node, dict[str, str]]:
    """Check that an action applies to a node. Return that version of the node, and the fields to set."""
    action = next((one for one in read_lens(lens.body).actions if one.id == action_id), None)
    if action is None:
        raise NotFound(f"{lens.get('id')} has no action {quoted(action_id)}")
    if odd := [name for name in action.set if not _FIELD.fullmatch(name)]:
        raise Invalid(f"the action sets {quoted(odd[0])}, which is not a header field")
    node = require(fields.graph, node_id)
    if node.type in _GUARDED_TYPES:
        raise Forbidden(f"a lens's action cannot change a {node.type}; open {node.id} and change it there")
    if not query.select(fields, [node], params.bind(action.on)):
        raise Conflict(f"{quoted(action.label)} does not apply to {node.id} as it is now")
    return node, params.bind(action.set)


def apply(draft: Draft, judged: Node, values: Mapping[str, str]) -> Written:
    file = draft.file(judged.id)
    if draft.nodes[judged.id].change != judged.change:
        raise Conflict(f"{judged.id} has just changed; look at it again")
    edited = file.with_fields({name: value or None for name, value in values.items()})
    return edits.put_node(
        draft, PutNode(node=edited.text, if_exists="update", revision=revision(file)), edited=file.text
    )

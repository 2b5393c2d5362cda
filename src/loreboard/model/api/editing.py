"""The operation that changes some fields of a node."""

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from loreboard.model.api.base import Labels, NodeId, Operation, Request
from loreboard.model.api.nodes import Written

# None leaves the field as it is. Some hosts refuse a schema with a union, so it is described as text.
_Text = str | SkipJsonSchema[None]


class EditNode(Request):
    id: NodeId
    title: _Text = None
    summary: _Text = None
    body: _Text = None
    status: _Text = None
    priority: _Text = Field(default=None, description="p1, p2 or p3")
    assignee: _Text = Field(default=None, description="A person id, or me")
    parent: _Text = Field(default=None, description="A node id")
    needed_by: _Text = Field(default=None, description="A deadline, YYYY-MM-DD")
    wake: _Text = Field(default=None, description="Out of the queue until YYYY-MM-DD")
    on_hold: _Text = Field(default=None, description="Why it should not be started")
    add_labels: Labels = Field(default=[])
    remove_labels: Labels = Field(default=[])
    revision: str = Field(default="", description="Refuse if it has changed since this one")


EDIT_NODE = Operation(
    "edit_node",
    EditNode,
    Written,
    'Change the fields you give, in one write, and keep the rest. "" clears one.',
    route="POST /v1/nodes/{id}/edit",
    tool=True,
    writes=True,
    stores_reply=True,
)

"""Recognises the file of a node that a redaction renamed, though its old id is kept nowhere."""

import orjson
from sqlalchemy import Connection

from loreboard.graph.graph import Graph
from loreboard.graph.history.eraser import could_become
from loreboard.model.node import Node
from loreboard.store import redactions

CAUSE = "it looks like a node from before a redaction changed its id; remove it from the source, or use --force"


def find(connection: Connection, graph: Graph) -> list[Node]:
    ids = {one for audit in redactions.listed(connection) for one in orjson.loads(audit.record)["renamed"]}
    return [graph.nodes[one] for one in sorted(ids) if one in graph.nodes]


def is_among(renamed: list[Node], node_id: str, title: str, date: str) -> bool:
    """Return whether a new node looks like one of these before its redaction."""
    return any(
        could_become(node_id, one.id) and (date == one.date or could_become(title, one.title)) for one in renamed
    )

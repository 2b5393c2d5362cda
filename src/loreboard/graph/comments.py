"""Add and read comments. Each is a node of its own, so that it never changes the file that someone may be editing."""

from typing import Any

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.graph import GraphView
from loreboard.graph.writes import edits
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Archive, Draft, require
from loreboard.model.api.comments import LATEST, LATEST_BYTES, AddComment, Comment, CommentAdded
from loreboard.model.api.nodes import PutNode
from loreboard.model.dates import timestamp
from loreboard.model.header import Edge, clip, printable
from loreboard.model.node import COMMENT, COMMENTS_ON, Node
from loreboard.model.nodefile import NodeFile, with_lf

# An agent's tool call has no idempotency key, so this is how its retry is known.
REPEAT_SECONDS = 60
_AT = "commented_at"
_TITLE_CHARS = 100


def add(draft: Draft, request: AddComment) -> CommentAdded:
    text = with_lf(request.text).strip()
    subject = _checked_subject(draft, request.id, text)
    said = _just_said(draft, subject.id, text)
    if said:
        return CommentAdded(status="skipped", id=subject.id, comment=said)
    fields = {
        "id": draft.note_id(COMMENT, subject.id),
        "type": COMMENT,
        "project": subject.project,
        "title": clip(printable(text), _TITLE_CHARS),
        "summary": f"A comment on {subject.id}.",
        "date": draft.today.isoformat(),
        _AT: timestamp(draft.now.timestamp(), "milliseconds"),
    }
    file = NodeFile.compose_given(fields, text).with_edge(Edge(COMMENTS_ON, subject.id))
    written = edits.put_node(draft, PutNode(node=file.text))
    draft.summaries[-1] = f"Comment on {subject.id}"
    return CommentAdded(status="created", id=subject.id, comment=shown(draft.nodes[written.id], file))


def _checked_subject(draft: Draft, node_id: str, text: str) -> Node:
    if not printable(text):
        raise Invalid("text: must not be blank")
    if len(text.encode()) > limits.BODY_BYTES:
        raise Invalid(f"text: the comment has {len(text.encode())} bytes; the limit is {limits.BODY_BYTES}")
    refuse_credentials(f"{node_id} {text}")
    subject = require(draft.base, node_id)
    if subject.type == COMMENT:
        about = next(iter(subject.targets(COMMENTS_ON)), "the node that it is about")
        raise Invalid(f"{node_id} is itself a comment; to reply, comment on {about}")
    return subject


def _just_said(draft: Draft, node_id: str, text: str) -> Comment | None:
    """Return the actor's last comment on a node, if it is recent and has this text."""
    since = timestamp(draft.now.timestamp() - REPEAT_SECONDS, "milliseconds")
    own = (one for one in reversed(on(draft.base, node_id)) if one.text("author") == draft.actor.author)
    last = next(own, None)
    if last is None or _time(last) < since:
        return None
    file = draft.file(last.id)
    return shown(last, file) if file.body == text else None


def on(graph: GraphView, node_id: str) -> list[Node]:
    """Return a node's comments, oldest first. A retracted one has no edge, and so is not among them."""
    nodes = graph.nodes
    found = [nodes[one] for one in graph.sources(COMMENTS_ON, node_id) if nodes[one].type == COMMENT]
    # Ids are numbered, and unlike the log's order they survive an export.
    return sorted(found, key=lambda node: (_time(node), len(node.id), node.id))


def latest(archive: Archive, comments: list[Node]) -> dict[str, Any]:
    """Return the fields of a `Commented` reply, given all of a node's comments."""
    kept: list[Comment] = []
    size = 0
    for node in reversed(comments[-LATEST:]):
        comment = shown(node, archive.file(node))
        size += len(comment.text.encode())
        if kept and size > LATEST_BYTES:
            break
        kept.append(comment)
    return {"comments": kept[::-1] or None, "earlier_comments": len(comments) - len(kept) or None}


def shown(node: Node, file: NodeFile) -> Comment:
    return Comment(id=node.id, author=node.text("author"), at=_time(node), text=file.body or node.title)


def _time(node: Node) -> str:
    return node.text(_AT) or node.date

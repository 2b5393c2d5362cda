"""Operations that add and list comments on a node."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from loreboard.model.api.base import NodeId, Omitted, Operation, Reply, Request
from loreboard.model.header import printable

# Of the comments that come with a node or a claim. The newest is always given.
LATEST, LATEST_BYTES = 10, 8192
MAX_PAGE = 100


class Comment(Reply):
    id: str = Field(description="A comment is a node, which can be retracted")
    author: str
    at: str = Field(description="When the server stored it")
    text: str

    def as_text(self) -> str:
        """Quote each line, so that none can pass for another comment or for the server's words."""
        heading = printable(f"comment by {self.author or 'someone'}, {self.at} ({self.id}):")
        return "\n".join([heading, *(f"> {line}".rstrip() for line in self.text.splitlines())])


class Commented(Reply):
    """A reply that brings a node's latest comments."""

    comments: Omitted[list[Comment]] = Field(default=None, description="The latest ones, oldest first")
    earlier_comments: Omitted[int] = Field(default=None, description="How many came before those")

    def comment_lines(self, node_id: str) -> Iterator[str]:
        if self.earlier_comments:
            yield f"earlier comments: {self.earlier_comments}; `loreboard comment --list {node_id}` shows all"
        yield from (comment.as_text() for comment in self.comments or ())


class AddComment(Request):
    id: NodeId
    text: str


class CommentAdded(Reply):
    ok: Literal[True] = True
    status: Literal["created", "skipped"] = Field(description="skipped if you said the same within the last minute")
    id: str
    comment: Comment

    def as_text(self) -> str:
        return f"{'commented' if self.status == 'created' else 'already commented'} on {self.id} ({self.comment.id})"


COMMENT = Operation(
    "comment",
    AddComment,
    CommentAdded,
    "Leave a progress note on a task or other node, for whoever reads or takes it next.",
    route="POST /v1/nodes/{id}/comments",
    tool=True,
    writes=True,
    destructive=False,
    stores_reply=True,
)


class ListComments(Request):
    id: NodeId
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=MAX_PAGE, ge=1, le=MAX_PAGE)


class CommentPage(Reply):
    comments: list[Comment]
    count: int
    next_offset: int | None


LIST_COMMENTS = Operation(
    "list_comments",
    ListComments,
    CommentPage,
    "A node's comments, oldest first, a page at a time.",
    route="GET /v1/nodes/{id}/comments",
)

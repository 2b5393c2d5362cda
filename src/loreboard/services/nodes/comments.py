"""Operations that add and list comments."""

from loreboard.graph import comments
from loreboard.graph.writes.draft import require
from loreboard.model.api.comments import COMMENT, LIST_COMMENTS, AddComment, CommentAdded, CommentPage, ListComments
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(COMMENT)
def comment(core: Core, actor: Actor, request: AddComment) -> CommentAdded:
    return core.edit(actor, lambda draft: comments.add(draft, request))


@handles(LIST_COMMENTS)
def list_comments(core: Core, _actor: Actor, request: ListComments) -> CommentPage:
    with core.read() as graph:
        found = comments.on(graph, require(graph, request.id).id)
    end = request.offset + request.limit
    return CommentPage(
        comments=[comments.shown(node, core.archive.file(node)) for node in found[request.offset : end]],
        count=len(found),
        next_offset=end if end < len(found) else None,
    )

"""The public Python client."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from loreboard.client.channel import open_channel
from loreboard.client.workspace import Workspace
from loreboard.errors import Invalid, Unreachable
from loreboard.model.api import capture, comments, digests, leases, nodes, retraction, settling, tokens
from loreboard.model.api.base import Download, Operation, Reply, Request
from loreboard.model.api.boards import Data
from loreboard.model.api.editing import EDIT_NODE
from loreboard.model.api.history import HISTORY, History
from loreboard.model.api.listing import LIST_NODES, NodeList
from loreboard.model.api.questions import ASK_QUESTION, Asked
from loreboard.model.api.queue import QUEUE, Queue
from loreboard.model.api.search import SEARCH, Hits

_Reply = TypeVar("_Reply", bound=Reply)


class Client:
    """A typed client for a server's graph or a local home's. With no arguments, it uses the same graph as the commands.

    Every failure is a `loreboard.errors.LoreError`. `**fields` are the other fields of the operation's request.
    """

    def __init__(
        self,
        server: str = "",
        token: str = "",
        *,
        home: str | Path | None = None,
        allow_http: bool = False,
        seconds: float = 120,
    ) -> None:
        if (server and home) or bool(server) != bool(token):
            raise Invalid("give a server with its token, or a home, or neither")
        # Naming a home keeps the environment and the saved login out of it.
        target = Workspace(Path(), Path(home or ".") if home or server else None).target
        allow_http = allow_http or target.allow_http
        target = target._replace(server=server.rstrip("/") or target.server, token=token or target.token)
        self._channel, self._seconds = open_channel(target._replace(allow_http=allow_http)), seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def call(self, operation: Operation[Any, _Reply], /, *, idempotency_key: str = "", **fields: Any) -> _Reply:
        """Call any operation of `loreboard.model.api` that has a route."""
        if not issubclass(operation.output, Reply):
            raise Invalid(f"{operation.name} returns a file, so use `download`")
        request = _checked_fields(operation, fields)
        reply = self._channel.send(operation.route, request, seconds=self._seconds, key=idempotency_key)
        try:
            return operation.output.model_validate({"data": reply} if issubclass(operation.output, Data) else reply)
        except ValidationError as error:
            raise Unreachable(f"the reply to {operation.name} is not as declared; is the server older?") from error

    def download(self, operation: Operation[Any, Download], /, **fields: Any) -> Iterator[bytes]:
        return self._channel.download(operation.route, _checked_fields(operation, fields))

    def whoami(self) -> tokens.Me:
        return self.call(tokens.ME)

    def search(self, words: str, **fields: Any) -> Hits:
        return self.call(SEARCH, q=words, **fields)

    def brief(self, query: str = "", **fields: Any) -> digests.Digest:
        """Return what an agent is told about a prompt, or about the node `root_id`."""
        return self.call(digests.QUERY_GRAPH, query=query, **fields)

    def get(self, node_id: str) -> nodes.NodeReply:
        return self.call(nodes.GET_NODE, id=node_id)

    def list_nodes(self, **filters: Any) -> NodeList:
        return self.call(LIST_NODES, **filters)

    def history(self, node_id: str, **fields: Any) -> History:
        return self.call(HISTORY, id=node_id, **fields)

    def queue(self, **fields: Any) -> Queue:
        return self.call(QUEUE, **fields)

    def add(self, text: str, *, idempotency_key: str = "", **context: str | bool | Sequence[str]) -> capture.Captured:
        """Capture a fact. `context` has the fields of `capture.Context`, such as `project`, `paths` and `parent`."""
        _refuse_unknown(capture.Context, context)
        return self.call(capture.POST_CAPTURE, text=text, context=context, idempotency_key=idempotency_key)

    def put(self, files: Sequence[str], **fields: Any) -> nodes.Batch:
        """Store whole node files. Each succeeds or fails alone, so look at every result's `ok`."""
        return self.call(nodes.PUT_NODES, nodes=files, **fields)

    def edit(self, node_id: str, **fields: Any) -> nodes.Written:
        return self.call(EDIT_NODE, id=node_id, **fields)

    def unlink(self, node_id: str, kind: str, to: str, **fields: Any) -> nodes.Written:
        return self.call(nodes.REMOVE_EDGE, id=node_id, type=kind, to=to, **fields)

    def link(self, node_id: str, kind: str, to: str, **fields: Any) -> nodes.Written:
        return self.call(nodes.ADD_EDGE, id=node_id, type=kind, to=to, **fields)

    def ask(self, text: str, **fields: Any) -> Asked:
        return self.call(ASK_QUESTION, text=text, **fields)

    def claim(self, node_id: str, **fields: Any) -> leases.Leased:
        return self.call(leases.CLAIM, id=node_id, **fields)

    def release(self, node_id: str, **fields: Any) -> leases.Released:
        return self.call(leases.RELEASE, id=node_id, **fields)

    def comment(self, node_id: str, text: str, **fields: Any) -> comments.CommentAdded:
        return self.call(comments.COMMENT, id=node_id, text=text, **fields)

    def done(self, node_id: str, reason: str, **fields: Any) -> settling.Settled:
        return self.call(settling.RESOLVE, id=node_id, reason=reason, **fields)

    def retract(self, node_id: str, reason: str, **fields: Any) -> nodes.Written:
        return self.call(retraction.RETRACT, id=node_id, reason=reason, **fields)


def _checked_fields(operation: Operation[Any, Any], fields: dict[str, Any]) -> dict[str, Any]:
    if not operation.route:
        raise Invalid(f"{operation.name} has no route, so a client cannot call it")
    _refuse_unknown(operation.input, fields)
    plain: dict[str, Any] = to_jsonable_python(fields)
    return plain


def _refuse_unknown(request: type[Request], fields: Mapping[str, Any]) -> None:
    """Raise for a field that the request does not declare, since a server would silently ignore it."""
    if request.model_config.get("extra") != "allow" and (unknown := fields.keys() - request.model_fields.keys()):
        raise Invalid(f"there is no field {min(unknown)}; the fields are {', '.join(request.model_fields)}")

"""What every declaration is made of. Field descriptions are shown to models and in OpenAPI."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.model.node import project_name
from loreboard.model.problems import describe

Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=200)]


AS_PROJECT = BeforeValidator(lambda value: project_name(value) if isinstance(value, str) else value)
ProjectName = Annotated[str, Field(max_length=200), AS_PROJECT]
ProjectSlug = Annotated[Slug, AS_PROJECT]


ProjectScope = Annotated[
    Literal["all", "project"], Field(description="project: only `project`, its group, and nodes with no project")
]


NodeId = Annotated[str, Field(description="A node id, such as dec-cache-ttl")]


Labels = Annotated[list[Annotated[str, Field(max_length=limits.LABEL_CHARS)]], Field(max_length=limits.LABELS)]


_T = TypeVar("_T")


# A key that is left out, not null, when there is nothing to say.
Omitted = Annotated[_T | None, Field(exclude_if=lambda value: value is None)]


class Request(BaseModel):
    """Unknown keys are ignored, because later clients send more."""

    @classmethod
    def decode(cls, fields: Mapping[str, Any]) -> Self:
        """Raises `Invalid` with every field that is wrong. A null counts as absent."""
        try:
            return cls.model_validate({key: value for key, value in fields.items() if value is not None})
        except ValidationError as error:
            raise Invalid(*describe(error)) from None


class Nothing(Request):
    pass


class Reply(BaseModel):
    def as_text(self) -> str:
        return self.model_dump_json()

    def partly_failed(self) -> bool:
        return False


class Failure(Reply):
    code: str
    message: str
    details: list[str]
    revision: Omitted[str] = Field(default=None, description="On a conflict, the node's current revision")


class ErrorEnvelope(Reply):
    error: Failure


@dataclass(frozen=True)
class Download:
    """A reply that is a file, produced as it is sent."""

    media_type: str
    headers: dict[str, str]
    chunks: Iterator[bytes]


In = TypeVar("In", bound=Request)


Out = TypeVar("Out", bound=Reply | Download)


@dataclass(frozen=True, eq=False)
class Operation(Generic[In, Out]):
    name: str
    input: type[In]
    output: type[Out]
    description: str
    # "METHOD /path". Fields that the path does not name come from the body of a POST, else the query string.
    route: str = ""
    # Offered over MCP, under its name. `model/tool_sets.py` says in which sets.
    tool: bool = False
    success: int = 200
    admin: bool = False
    writes: bool = False
    # A write that may overwrite or remove something, though history keeps it. Set False if it can only add.
    # Hosts read this and `open_world` as MCP's hints, and may run a tool with neither without asking the user.
    destructive: bool = True
    # It may reach, or set off something that reaches, other systems: a card's sources, or a workflow's workers.
    open_world: bool = False
    # A chat handler or task executor may call it with its board token, so it must reach nothing beyond that board.
    board_token: bool = False
    # Its reply is stored under the caller's idempotency key, for a retry to get. Not for replies that hold a secret.
    stores_reply: bool = False
    # May wait seconds for a model, a script or the mirror, so it must not take a thread from the quick ones.
    slow: bool = False
    # A browser's link cannot carry a header, so the route also takes `?token=`.
    token_in_query: bool = False
    # Its tool's result has a `view`, for hosts that show the widget.
    widget: bool = False
    # What a `Download` may be.
    media_types: tuple[str, ...] = ()
    # Its tool description ends with the edge types now in force.
    lists_edges: bool = False

"""What each operation takes. Field descriptions are shown to models and in the OpenAPI document."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError, WithJsonSchema, model_validator

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.model.problems import describe

IfExists = Literal["error", "skip", "update"]
Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=200)]
NodeId = Annotated[str, Field(description="A node id, such as dec-cache-ttl")]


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


class GetStatus(Request):
    titles: bool = Field(
        default=False, description="Add every node's id, type, project and title, newest first"
    )


class GetBriefing(Request):
    project: Slug


class QueryGraph(Request):
    query: str = Field(default="", description="The task, question or prompt, in plain words")
    root_id: str = Field(
        default="",
        validation_alias=AliasChoices("root_id", "root"),
        description="Compile around this node instead of a query",
    )
    mode: Literal["digest", "full"] = Field(
        default="digest", description="digest: a line per node; full: bodies and norms"
    )
    project: str = Field(default="", description="The slug of the repo you work in; favours its nodes")
    min_sim: float = Field(
        default=0.08, ge=0, le=1, description="The relevance gate; lower it to see weaker matches"
    )

    @model_validator(mode="after")
    def _has_subject(self) -> Self:
        if not self.root_id and "query" not in self.model_fields_set:
            raise ValueError("send query, or root_id to start from a node")
        return self


class GetNode(Request):
    id: NodeId


class PutNode(Request):
    node: str = Field(description="The whole Markdown file: header and body")
    if_exists: IfExists = Field(default="error", description="What to do if the id is taken")
    revision: str = Field(default="", description="For an update: the revision you read")


class PutNodes(Request):
    # Checked one by one, so that a malformed entry fails alone.
    nodes: list[
        Annotated[Any, WithJsonSchema({"anyOf": [{"type": "string"}, PutNode.model_json_schema()]})]
    ] = Field(max_length=limits.BATCH_NODES)
    if_exists: IfExists = Field(default="error", description="The default for entries that give none")


class AddEdge(Request):
    id: NodeId
    type: str = Field(description="An edge type, alias or inverse label")
    to: str = Field(description="The id of the target node")


class SetStatus(Request):
    id: NodeId
    status: str = Field(description="The new status; empty clears it")


class LinkCommit(Request):
    id: NodeId
    repo: Slug
    sha: str = Field(pattern=r"^[0-9a-f]{7,40}$")


class FindCommit(Request):
    sha: str = Field(pattern=r"^[0-9a-fA-F]{7,40}$")
    repo: str = Field(default="", description="Only links to this repo")


class ProposeCorrection(Request):
    target: str = Field(description='When it applies: a node id, "project:<slug>" or "global"')
    pin: list[str] = Field(default=[], description="Ids of nodes to always include")
    exclude: list[str] = Field(default=[], description="Ids of nodes to leave out")
    guidance: str = Field(default="", description="Text to add to every such digest")
    title: str = Field(default="", description="One line")


class Export(Request):
    gzip: bool = False


class MintToken(Request):
    person: Slug
    expires: str = Field(default="", description="A number of days (30d) or an ISO date")


class RevokeToken(Request):
    hash_prefix: str = Field(pattern=r"^[0-9a-fA-F]{8,64}$")

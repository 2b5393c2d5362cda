"""Operations on drift: signs that a node may no longer hold, such as its files being gone."""

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, Request
from loreboard.model.api.code import FilePath
from loreboard.model.api.nodes import Written


class Confirm(Request):
    id: str
    paths: list[FilePath] = Field(default=[], max_length=limits.CITED_PATHS, description="Replace its paths")


CONFIRM = Operation(
    "confirm_node",
    Confirm,
    Written,
    "Record that a node still holds for its files as they are now, which clears its ⚠.",
    route="POST /v1/nodes/{id}/confirm",
    tool=True,
    writes=True,
    stores_reply=True,
)

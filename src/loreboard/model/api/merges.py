"""Operations that merge an editor's text with the newest version, saving nothing. Only the web interface calls them."""

from typing import Any, Self

from pydantic import Field

from loreboard.model.api.base import NodeId, Operation, Reply, Request
from loreboard.model.api.boards import BoardOperation, BoardRequest
from loreboard.model.merging import Merge, Overlap, Side


class Edit(Request):
    text: str
    # The text that the edit started from.
    base: str
    # By the key of each overlap.
    choices: dict[str, Side] = Field(default_factory=dict)


class MergeNode(Edit):
    id: NodeId


class MergeDraft(Edit, BoardRequest):
    card_id: str
    # Whether to go on if the card has been removed.
    revives: bool = False


class Merged(Reply):
    text: str
    overlaps: list[Overlap]
    # Whether there is a choice for every overlap.
    is_settled: bool
    # The newest version, and who made it.
    theirs: str
    revision: str | int
    who: str

    @classmethod
    def of(cls, merge: Merge, **fields: Any) -> Self:
        return cls(overlaps=merge.overlaps, is_settled=merge.is_settled, **fields)


MERGE_NODE = Operation("merge_node", MergeNode, Merged, "Merge an edit of a node with its newest version.")
MERGE_DRAFT = BoardOperation(
    "merge_draft", MergeDraft, Merged, "Merge a draft with the newest revision of its card.", slow=True
)

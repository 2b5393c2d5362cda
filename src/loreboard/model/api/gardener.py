"""The operation that runs the gardener's sweep."""

from pydantic import Field

from loreboard.model.api.base import Nothing, Operation, Reply


class Sweep(Reply):
    checked: int = Field(description="Nodes looked at")
    filed: list[str] = Field(description="Findings that are new, or open again")
    resolved: list[str] = Field(description="Findings whose condition has cleared")
    skipped: list[str] = Field(description="Findings whose condition still holds, left as they were")
    warnings: list[str] = Field(description="Findings that could not be written, and why")
    generated_at: str


GARDENER = Operation(
    "gardener",
    Nothing,
    Sweep,
    "Look for faults in the graph, and file each as a finding. Safe to repeat.",
    route="POST /v1/gardener",
    writes=True,
    stores_reply=True,
    slow=True,
)

"""The tools that teach the card format, and those that try a card without changing the board."""

from typing import Any

from pydantic import Field

from loreboard.model.api.base import In
from loreboard.model.api.boards import BoardOperation, BoardRequest, CardRequest, Data

_REQUIRES = "Values by token"


class Candidate(BoardRequest):
    candidate_card_content: dict[str, Any] = Field(description="The card to try")


class Materialize(Candidate):
    mock_requires: dict[str, Any] = Field(description=_REQUIRES)
    mock_fetched_sources: dict[str, Any] = Field(description="Results by bindTo")


class CandidateSource(Candidate):
    source_idx: int = Field(description="From 0")
    mock_projections: dict[str, Any] = Field(default={}, description="Values by projection name")


class LiveSource(CardRequest):
    source_idx: int = Field(description="From 0")
    mock_requires: dict[str, Any] = Field(description=_REQUIRES)


class Cycle(Candidate):
    mock_requires: dict[str, Any] = Field(default={}, description=_REQUIRES)


def _tool(name: str, request: type[In], description: str) -> BoardOperation[In, Data]:
    mcp_name = name.replace(".", "_").replace("-", "_")
    # These store nothing, but a source may send a request with a secret, or run the executor.
    fetches = request in (CandidateSource, LiveSource, Cycle)
    return BoardOperation(
        mcp_name,
        request,
        Data,
        description,
        board_tool=name,
        tool=True,
        slow=True,
        writes=fetches,
        open_world=fetches,
        board_token=True,
    )


SOURCE_KINDS = _tool(
    "discover.source-kinds",
    BoardRequest,
    "Read this before writing a card: the format, a working example, source kinds, view elements, JSONata pitfalls.",
)
VALIDATE = _tool("preflight.validate-candidate-card-definition", Candidate, "List what is wrong with a card.")
MATERIALIZE = _tool(
    "preflight.materialize-candidate-card", Materialize, "Compute a card and its view from mocks, fetching nothing."
)
PROBE_SOURCE = _tool(
    "preflight.probe-single-source-in-candidate-card", CandidateSource, "Check that a card's source can be reached."
)
RUN_SOURCE = _tool(
    "preflight.run-single-source-in-candidate-card", CandidateSource, "Fetch one source of a card and show its result."
)
RUN_LIVE_SOURCE = _tool(
    "preflight.run-single-source-in-live-card", LiveSource, "Fetch one source of a saved card, leaving the card as is."
)
RUN_CYCLE = _tool(
    "preflight.run-one-cycle-with-candidate-card", Cycle, "Validate, fetch, compute and render a card, saving nothing."
)

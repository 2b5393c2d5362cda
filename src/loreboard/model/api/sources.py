"""Callbacks by which a task executor reports a fetch. The three forms are equivalent."""

from typing import Literal

from pydantic import Field

from loreboard.model.api.boards import BoardOperation, BoardRequest, Data

CALLBACK_PATH = "/api/boards/{board}/callback/board-worker"


class FetchDone(BoardRequest):
    token: str
    ref: str = Field(description="The --out-ref that the executor was given")


class FetchFailed(BoardRequest):
    token: str = Field(description="The callback token from the in file")
    reason: str = Field(default="", description="Why it failed")


class FetchReport(FetchFailed):
    status: Literal["complete", "failed"] = Field(description="How the fetch ended")
    ref: str = Field(default="", description="If complete: the --out-ref that the executor was given")


REPORT_FETCH = BoardOperation(
    "report_source_fetch",
    FetchReport,
    Data,
    "A task executor reports how a fetch ended.",
    route=f"POST {CALLBACK_PATH}",
    board_token=True,
)
FETCH_DONE = BoardOperation(
    "source_fetch_done",
    FetchDone,
    Data,
    "A task executor has written a fetch's result.",
    route=f"POST {CALLBACK_PATH}/{{token}}/success",
    board_tool="webhook.source-fetch-done",
    board_token=True,
)
FETCH_FAILED = BoardOperation(
    "source_fetch_failed",
    FetchFailed,
    Data,
    "A task executor has given up on a fetch.",
    route=f"POST {CALLBACK_PATH}/{{token}}/failure",
    board_tool="webhook.source-fetch-failed",
    board_token=True,
)

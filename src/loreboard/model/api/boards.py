"""Operations on whole boards, and the base classes of every board operation."""

from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import In, Nothing, Operation, Out, Reply, Request

CARD = "/api/boards/{board}/cards/{card_id}"


class BoardRequest(Request):
    """Callers may spell a field in snake_case, camelCase or with hyphens."""

    board: str = "default"


class CardRequest(BoardRequest):
    card_id: str = Field(min_length=1)


class Data(Reply):
    """A route sends `data` as it is. A tool sends `{"status": "success", "data": …}`."""

    data: Any

    def as_text(self) -> str:
        return orjson.dumps(self.data).decode()


@dataclass(frozen=True, eq=False)
class BoardOperation(Operation[In, Out]):
    """Its route, if any, is under /api/boards, and its fields come from the path, the query and the JSON body."""

    # Its name in the `{tool, args}` form: on /mcp-raw if it returns a `Download`, else on the board's /mcp.
    board_tool: str = ""
    # The field that takes the whole body: as bytes if `raw_body`, with `file_name` and `content_type` beside it.
    body_field: str = ""
    raw_body: bool = False
    most_bytes: int = limits.CARD_BYTES


class CreateBoard(Request):
    id: str = Field(description="1 to 64 letters, digits, _ or -")
    label: str = Field(default="", max_length=200, description="A name for people")


LIST_BOARDS = BoardOperation("list_boards", Nothing, Data, "List the boards.", route="GET /api/boards", tool=True)
CREATE_BOARD = BoardOperation(
    "create_board",
    CreateBoard,
    Data,
    "Create an empty board.",
    route="POST /api/boards",
    tool=True,
    writes=True,
    destructive=False,
)
INIT_BOARD = BoardOperation(
    "init_board",
    BoardRequest,
    Data,
    "The same as board-status.",
    route="GET /api/boards/{board}/init-board",
    board_token=True,
)
BOARD_VIEWS = BoardOperation(
    "board_views",
    BoardRequest,
    Data,
    "Each card's status, age, errors and drawn values, in reading order.",
    route="GET /api/boards/{board}/views",
    board_token=True,
)
BOARD_STATUS = BoardOperation(
    "board_status",
    BoardRequest,
    Data,
    "A snapshot of the board: definitions, status, values and chats.",
    route="GET /api/boards/{board}/board-status",
    board_token=True,
)

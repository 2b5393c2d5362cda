"""Operations on whole boards, and the base classes of every board operation."""

from dataclasses import dataclass
from typing import Annotated, Any

import orjson
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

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


class ListBoards(Request):
    archived: bool = Field(default=False, description="List the archived boards instead")


class UpdateBoard(BoardRequest):
    label: str | SkipJsonSchema[None] = Field(default=None, max_length=200, description="A new name for people")
    archived: bool | SkipJsonSchema[None] = Field(default=None, description="True archives it; false brings it back")


class CreateFromTemplate(CreateBoard):
    template: str = Field(max_length=200, description="A name from list_board_templates")
    settings: dict[str, Annotated[str, Field(max_length=2000)]] = Field(default={}, description="By name")
    secret: str = Field(default="", max_length=200, description="The name of a stored secret to send with requests")


LIST_BOARDS = BoardOperation("list_boards", ListBoards, Data, "List the boards.", route="GET /api/boards", tool=True)
CREATE_BOARD = BoardOperation(
    "create_board",
    CreateBoard,
    Data,
    "Create an empty board.",
    route="POST /api/boards",
    tool=True,
    writes=True,
    stores_reply=True,
    destructive=False,
)
UPDATE_BOARD = BoardOperation(
    "update_board",
    UpdateBoard,
    Data,
    "Rename a board, archive it or bring it back. An archived board keeps everything, and fetches and changes nothing.",
    route="PATCH /api/boards/{board}",
    tool=True,
    writes=True,
    stores_reply=True,
    open_world=True,
    slow=True,
)
LIST_TEMPLATES = BoardOperation(
    "list_board_templates",
    Nothing,
    Data,
    "List the templates for boards, each with its cards and settings.",
    route="GET /api/board-templates",
    tool=True,
)
CREATE_FROM_TEMPLATE = BoardOperation(
    "create_board_from_template",
    CreateFromTemplate,
    Data,
    "Create a board with a template's cards.",
    route="POST /api/board-templates",
    tool=True,
    writes=True,
    stores_reply=True,
    destructive=False,
    open_world=True,
    slow=True,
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

"""Reading, writing and watching a card's chat."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, Field, model_validator

from loreboard import limits
from loreboard.model.api.attachments import Count, Turn
from loreboard.model.api.base import Request
from loreboard.model.api.boards import CARD, BoardOperation, BoardRequest, CardRequest, Data

MESSAGE_FILES = 20

_TURN = AliasChoices("turn_id", "turn-id", "turnId", "turn")


class ReadChats(BoardRequest):
    card_id: str = ""
    all_turns: bool = Field(default=False, description="The whole chat")
    tail_turns: Annotated[Count, Field(description="Last N turns")]
    tail: int = Field(default=0, ge=0, description="Last N messages")
    turn_id: str = Field(default="", description="Only this turn")
    tail_turns_before_id: str = Field(default="", description="With tail_turns: end before this turn")

    @model_validator(mode="after")
    def _counted(self) -> Self:
        if self.tail_turns_before_id and not self.tail_turns:
            raise ValueError("tail-turns-before-id requires tail-turns")
        return self


class Said(Request):
    text: str = ""
    turn_id: Turn = Field(default="", validation_alias=_TURN, description="The turn that it belongs to")


class Send(Said):
    """The payload of the `chat-send` action."""

    files: list[dict[str, Any] | str] = Field(default=[], max_length=MESSAGE_FILES)


class StageReply(Said, CardRequest):
    files: list[dict[str, Any]] = Field(
        default=[], max_length=MESSAGE_FILES, description="Each {file_name, content_type, text or base64}"
    )


class AddMessage(StageReply):
    role: str = Field(default="assistant", pattern=r"^[a-z_-]{1,32}$", description="Such as user, assistant or system")
    done: bool = Field(default=False, description="Also clear the processing flag")


class StageFailure(CardRequest):
    failure: str = Field(min_length=1, description="What went wrong, for the chat's readers")
    turn_id: Turn = Field(default="", description="The turn that failed")


class ChatState(CardRequest):
    board_id: str = Field(default="", description="If given, must be the board in the path")


class Subscribe(CardRequest):
    client_id: str = Field(min_length=1, description="The clientId of your open event stream")


class Watch(BoardRequest):
    card_id: str = Field(default="", description="For a card's channel, not the board's")
    client_id: str = Field(min_length=1, description="The clientId of your open event stream")
    channel_name: str = Field(min_length=1, max_length=200)


READ_CHATS = BoardOperation(
    "inspect_chat_messages_on_cards",
    ReadChats,
    Data,
    "Read a card's chat, or without card_id every card's. With no filter, only the last turn.",
    board_tool="inspect.chat-messages-on-cards",
    tool=True,
    board_token=True,
)
STAGE_REPLY = BoardOperation(
    "stage_ai_response_and_any_attachments",
    StageReply,
    Data,
    "Add an assistant's reply, and any files, to a card's chat.",
    board_tool="stage-ai-response-and-any-attachments",
    tool=True,
    writes=True,
    stores_reply=True,
    destructive=False,
    open_world=True,
    board_token=True,
)
ADD_ENTRY = BoardOperation(
    "add_chat_entry",
    AddMessage,
    Data,
    "Add a message in any role.",
    board_tool="manage.add-chat-entry-and-any-attachments",
    writes=True,
    stores_reply=True,
    board_token=True,
)
STAGE_FAILURE = BoardOperation(
    "stage_ai_failure",
    StageFailure,
    Data,
    "Say why a reply failed.",
    board_tool="stage-ai-failure-message",
    writes=True,
    stores_reply=True,
    board_token=True,
)
GET_CHATS = BoardOperation(
    "get_chats", ReadChats, Data, "Read a card's chat.", route=f"GET {CARD}/chats", board_token=True
)
POST_CHAT = BoardOperation(
    "post_chat",
    AddMessage,
    Data,
    "Add a message to a card's chat, without running the chat handler.",
    route=f"POST {CARD}/chats",
    writes=True,
    stores_reply=True,
    most_bytes=limits.TOOL_CALL_BYTES,
    board_token=True,
)

IS_PROCESSING = BoardOperation(
    "is_chat_processing",
    ChatState,
    Data,
    "Whether a reply is on its way.",
    board_tool="getstate.is-chat-processing",
    board_token=True,
)
START_PROCESSING, END_PROCESSING = (
    BoardOperation(
        f"chat_processing_{state}",
        ChatState,
        Data,
        f"Mark the work on a reply as {state}.",
        board_tool=f"setstate.chat-processing-{state}",
        writes=True,
        stores_reply=True,
        board_token=True,
    )
    for state in ("started", "done")
)

SUBSCRIBE, UNSUBSCRIBE = (
    BoardOperation(
        f"{verb}_chat",
        Subscribe,
        Data,
        f"{change} sending a card's chat to an open event stream.",
        route=f"POST {CARD}/chats/{verb}-sse",
        board_tool=f"sse.{verb}-chat",
        board_token=True,
    )
    for verb, change in (("subscribe", "Start"), ("unsubscribe", "Stop"))
)
WATCH_BOARD, UNWATCH_BOARD, WATCH_CARD, UNWATCH_CARD = (
    BoardOperation(
        f"{verb}_{scope}_channel",
        Watch,
        Data,
        f"{change} watching a named channel of a {scope}.",
        route=f"POST {path}/watch-channel/{{channel_name}}/{verb}-sse",
        board_tool=tool if scope == "board" else "",
        board_token=True,
    )
    for scope, path in (("board", "/api/boards/{board}"), ("card", CARD))
    for verb, change, tool in (
        ("subscribe", "Start", "sse.watch-channel"),
        ("unsubscribe", "Stop", "sse.unwatch-channel"),
    )
)

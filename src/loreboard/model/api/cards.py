"""Operations that save, change, remove and inspect cards."""

from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from loreboard.model.api.boards import CARD, BoardOperation, BoardRequest, CardRequest, Data

Revision = Annotated[int, Field(ge=0, lt=2**31)]


class ChangeCard(CardRequest):
    revision: Revision | SkipJsonSchema[None] = Field(default=None, description="Refuse unless the card is at this")


class UpsertCard(ChangeCard):
    candidate_card_content: dict[str, Any] = Field(description="The whole card")


class PatchCard(ChangeCard):
    patch: dict[str, Any] = Field(description="The keys to change; null removes one")


class CardAction(CardRequest):
    action_type: str = Field(description="action, file-upload or chat-send")
    payload: dict[str, Any] = Field(
        default_factory=dict, description="In that order: {buttonId}, {files} or {text, files, turnId}"
    )


class ReadHistory(CardRequest):
    version: Revision | SkipJsonSchema[None] = Field(default=None, description="A revision to read")


class RestoreCard(ChangeCard):
    version: Revision = Field(description="The revision to bring back")


class PlaceCard(CardRequest):
    after: str | SkipJsonSchema[None] = Field(default=None, description='The card to follow, or "" to come first')
    columns: Annotated[int, Field(ge=1, le=12)] | SkipJsonSchema[None] = Field(default=None, description="Of 12")
    height: Annotated[int, Field(ge=0, le=8)] | SkipJsonSchema[None] = Field(
        default=None, description="Its least height, in hundreds of pixels"
    )


class ListRemoved(BoardRequest):
    limit: int = Field(default=50, ge=1, le=200)
    offset: int = Field(default=0, ge=0, lt=2**31)


UPSERT_CARD = BoardOperation(
    "manage_upsert_card",
    UpsertCard,
    Data,
    "Validate, save and run a whole card, whose id must be card_id.",
    board_tool="manage.upsert-card",
    tool=True,
    writes=True,
    stores_reply=True,
    open_world=True,
    slow=True,
    board_token=True,
)
PATCH_CARD = BoardOperation(
    "manage_patch_card",
    PatchCard,
    Data,
    'Change part of a card: {"card_data":{"n":3}}. Objects merge one level deep; other values replace.',
    route=f"PATCH {CARD}",
    body_field="patch",
    board_tool="manage.patch-card",
    tool=True,
    writes=True,
    stores_reply=True,
    open_world=True,
    slow=True,
    board_token=True,
)
READ_CARD = BoardOperation(
    "manage_read_card",
    CardRequest,
    Data,
    "A card's stored definition, as [card], or [] if there is none.",
    board_tool="manage.read-card",
    tool=True,
    board_token=True,
)
DEPRECATE = BoardOperation(
    "manage_deprecate",
    ChangeCard,
    Data,
    "Take a card off the board. Its history stays.",
    board_tool="manage.deprecate",
    tool=True,
    writes=True,
    stores_reply=True,
    board_token=True,
)
REMOVE_CARD = BoardOperation(
    "manage_remove_card",
    ChangeCard,
    Data,
    "Take a card off the board.",
    board_tool="manage.remove-card",
    writes=True,
    stores_reply=True,
    board_token=True,
)
GET_CARD = BoardOperation("get_card", CardRequest, Data, "A card's definition.", route=f"GET {CARD}", board_token=True)
RETRIGGER = BoardOperation(
    "retrigger_card",
    CardRequest,
    Data,
    "Fetch a card's sources again and recompute it.",
    route=f"POST {CARD}/retrigger",
    writes=True,
    stores_reply=True,
    slow=True,
    board_token=True,
)
CARD_ACTION = BoardOperation(
    "card_action",
    CardAction,
    Data,
    "Press a card's button, record its files or send it a chat message.",
    route=f"POST {CARD}/actions",
    writes=True,
    stores_reply=True,
    slow=True,
    board_token=True,
)
CARD_HISTORY = BoardOperation(
    "inspect_card_history",
    ReadHistory,
    Data,
    "List a card's revisions, and who made each. With version, read that revision's definition.",
    route=f"GET {CARD}/history",
    board_tool="inspect.card-history",
    tool=True,
    board_token=True,
)
RESTORE_CARD = BoardOperation(
    "manage_restore_card",
    RestoreCard,
    Data,
    "Save the earlier revision numbered version as the card's newest.",
    route=f"POST {CARD}/restore",
    board_tool="manage.restore-card",
    tool=True,
    writes=True,
    stores_reply=True,
    open_world=True,
    slow=True,
    board_token=True,
)
PLACE_CARD = BoardOperation(
    "manage_place_card",
    PlaceCard,
    Data,
    "Move or resize a card. Only layouts change.",
    route=f"POST {CARD}/place",
    board_tool="manage.place-card",
    tool=True,
    writes=True,
    stores_reply=True,
    slow=True,
    board_token=True,
)
LIST_REMOVED = BoardOperation(
    "inspect_removed_cards",
    ListRemoved,
    Data,
    "List the cards taken off a board, newest first. To bring one back, restore its revision.",
    route="GET /api/boards/{board}/removed-cards",
    board_tool="inspect.removed-cards",
    tool=True,
    board_token=True,
)
RUNTIME_STATUS = BoardOperation(
    "inspect_board_runtime_status",
    BoardRequest,
    Data,
    "List a board's cards with their status, tokens and errors.",
    board_tool="inspect.board-runtime-status",
    tool=True,
    board_token=True,
)
INSPECT_CARD = BoardOperation(
    "inspect_card_definition_and_runtime",
    CardRequest,
    Data,
    "A card's definition, revision, current values, rendered view, staleness and errors.",
    board_tool="inspect.card-definition-and-runtime",
    tool=True,
    board_token=True,
)

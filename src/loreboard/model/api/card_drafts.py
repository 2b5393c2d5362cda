"""Operations on a card's unsaved text in the editor. Only the web interface calls them."""

from typing import Literal

from pydantic import Field

from loreboard.model.api.base import Reply
from loreboard.model.api.boards import BoardOperation, BoardRequest, Data
from loreboard.model.api.cards import Revision
from loreboard.model.values import Json


class CardDraft(BoardRequest):
    text: str
    # The card that is being edited, and its revision when editing began. Neither is given for a new card.
    card_id: str = ""
    revision: Revision = 0
    # The reply of `fetch_draft_sources`.
    tried: str = "{}"


class ConvertDraft(CardDraft):
    form: Literal["yaml", "json"]


class DraftSource(Reply):
    name: str
    # "changed" is the saved card's result, for a definition that has been edited since.
    state: Literal["unfetched", "saved", "changed", "fetched", "failed"]
    at: str = ""
    error: str = ""


class Rival(Reply):
    """A saved revision that the draft is not based on."""

    change: Json
    is_removed: bool
    # Both written the same way, so that only what they say differs.
    text: str
    draft: str


class Preview(Reply):
    issues: list[str]
    # None if the text is not a card that can be run.
    document: Json | None = None
    namespaces: Json = Field(default_factory=dict)
    errors: dict[str, str] = Field(default_factory=dict)
    missing: list[str] = Field(default_factory=list)
    # Each of its tokens that another card provides too, with that card.
    contested: dict[str, str] = Field(default_factory=dict)
    sources: list[DraftSource] = Field(default_factory=list)
    provides: Json = Field(default_factory=dict)
    rival: Rival | None = None


PREVIEW_DRAFT = BoardOperation(
    "preview_draft",
    CardDraft,
    Preview,
    "Check and compute a draft with the board's values, fetching nothing.",
    slow=True,
)
FETCH_DRAFT = BoardOperation(
    "fetch_draft_sources", CardDraft, Data, "Fetch a draft's sources, saving nothing.", slow=True, writes=True
)
CONVERT_DRAFT = BoardOperation("convert_draft", ConvertDraft, Data, "Rewrite a draft as YAML or JSON.", slow=True)
SAVE_DRAFT = BoardOperation(
    "save_draft", CardDraft, Data, "Save a draft, unless its card has changed since.", slow=True, writes=True
)

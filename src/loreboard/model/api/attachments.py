"""Uploading a card's files, and reading them back."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from loreboard import limits
from loreboard.model.api.base import Download, Request
from loreboard.model.api.boards import CARD, BoardOperation, CardRequest, Data

Turn = Annotated[str, Field(max_length=200)]
# Zero when it is not given. A factory keeps that out of the schema.
Count = Annotated[int, Field(ge=1, default_factory=int)]


class FileContent(Request):
    file_name: str
    content_type: str = Field(default="", description="Such as text/csv")
    bytes: list[int] = Field(default=[], fail_fast=True, description="The content, as numbers from 0 to 255")
    text: str = Field(default="", description="The content, if text")
    base64: str = Field(default="", description="The content, if binary")


class UploadFile(FileContent, CardRequest):
    pass


class AddChatFile(UploadFile):
    turn_id: Turn = Field(default="", description="The chat turn that it belongs to")


class PostFile(CardRequest):
    content: bytes
    file_name: str = ""
    content_type: str = ""
    in_chat: bool = Field(default=False, description="Also note the file in the card's chat")
    turn_id: Turn = Field(default="", description="The chat turn that it belongs to")


class ReadFile(CardRequest):
    file_idx: int = Field(ge=0, description="Its place in card_data.files, from 0")
    head_lines: Annotated[Count, Field(description="Only the first N lines")]
    tail_lines: Annotated[Count, Field(description="Only the last N lines")]
    head_bytes: Annotated[Count, Field(description="Only the first N bytes")]
    tail_bytes: Annotated[Count, Field(description="Only the last N bytes")]

    @model_validator(mode="after")
    def _one_part(self) -> Self:
        if sum(map(bool, (self.head_lines, self.tail_lines, self.head_bytes, self.tail_bytes))) > 1:
            raise ValueError("give at most one of head-lines, tail-lines, head-bytes and tail-bytes")
        return self


class GetFile(ReadFile):
    sn: str = Field(default="", description="The stored name that the caller expects at this index")


class ShowFile(ReadFile):
    offset: int = Field(default=0, ge=0, description="Bytes to skip")


class RemoveFile(CardRequest):
    stored_name: str = Field(max_length=200, description="From its entry in card_data.files")


UPLOAD_FILE = BoardOperation(
    "manage_upload_card_file",
    UploadFile,
    Data,
    "Attach a file to a card. Give its content as one of text, base64 or bytes.",
    board_tool="manage.upload-card-file",
    tool=True,
    writes=True,
    stores_reply=True,
    destructive=False,
    open_world=True,
    board_token=True,
)
ADD_CHAT_FILE = BoardOperation(
    "add_chat_attachment",
    AddChatFile,
    Data,
    "Attach a file to a card, and note it in the chat.",
    board_tool="manage.add-chat-attachment",
    writes=True,
    stores_reply=True,
    board_token=True,
)
POST_FILE = BoardOperation(
    "post_card_file",
    PostFile,
    Data,
    "Attach the request's body to a card, under the URL-encoded name in the x-file-name header.",
    route=f"POST {CARD}/files",
    writes=True,
    stores_reply=True,
    body_field="content",
    raw_body=True,
    most_bytes=limits.ATTACHMENT_BYTES,
    board_token=True,
)
REMOVE_FILE = BoardOperation(
    "manage_remove_card_file",
    RemoveFile,
    Data,
    "Delete a card's file for good. Later files move up one index.",
    route=f"DELETE {CARD}/attachments/{{stored_name}}",
    board_tool="manage.remove-card-file",
    tool=True,
    writes=True,
    stores_reply=True,
    slow=True,
)
GET_FILE = BoardOperation(
    "get_card_file",
    GetFile,
    Download,
    "Download a card's file.",
    route=f"GET {CARD}/files/{{file_idx}}",
    media_types=("application/octet-stream",),
    board_token=True,
)
FILE_CONTENTS = BoardOperation(
    "file_contents", ReadFile, Download, "Download a card's file.", board_tool="inspect.file-contents", board_token=True
)
SHOW_FILE = BoardOperation(
    "inspect_file_contents",
    ShowFile,
    Data,
    "Read card_data.files[file_idx] as text, or base64 if binary. For more of a long file, pass next_offset as offset.",
    tool=True,
    board_token=True,
)

"""The operations on a card's files."""

import base64
import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import orjson

from loreboard.cards import attachments as rules
from loreboard.cards.cut import RESULT_BYTES
from loreboard.errors import Conflict, Invalid, LoreError, NotFound
from loreboard.model.api import attachments as api
from loreboard.model.api.base import Download
from loreboard.model.api.boards import Data
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards import saving, uploads
from loreboard.services.boards.chat.operations import file_notes
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import attachments
from loreboard.store.attachments import PART_BYTES, Attachment

handles = Handlers()

# Of a file, in one MCP result. JSON may double text, and the MCP server would cut a larger result.
SHOWN_BYTES = RESULT_BYTES * 45 // 100

_REST_OF_CHARACTER = re.compile(rb"\A[\x80-\xbf]{1,3}")


@dataclass(frozen=True)
class _File:
    core: Core
    stored: Attachment
    name: str
    media_type: str

    def span(self, wanted: api.ReadFile) -> tuple[int, int]:
        size = self.stored.size
        numbers = range(-(-size // PART_BYTES))
        if (wanted.head_lines or wanted.tail_lines) and not rules.is_text(self.media_type):
            raise Invalid(f"head-lines and tail-lines need a text file, not {self.media_type}; ask for bytes instead")
        if wanted.head_lines:
            return 0, rules.head_size(map(self._part, numbers), wanted.head_lines)
        if wanted.tail_lines:
            return size - rules.tail_size(map(self._part, reversed(numbers)), wanted.tail_lines), size
        return max(0, size - (wanted.tail_bytes or size)), min(size, wanted.head_bytes or size)

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        for number in range(start // PART_BYTES, -(-end // PART_BYTES)):
            base = number * PART_BYTES
            yield self._part(number)[max(0, start - base) : end - base]

    def download(self, wanted: api.ReadFile) -> Download:
        start, end = self.span(wanted)
        headers = rules.download_headers(self.name, self.media_type, end - start)
        return Download(self.media_type, headers, self.chunks(start, end))

    def _part(self, number: int) -> bytes:
        # A connection for each part, so that a slow client keeps none open.
        with self.core.database.reading() as connection:
            content = attachments.read_part(connection, self.stored.blob, number)
        if content is None:
            raise NotFound("File not found: it was deleted while being read")
        return content


@handles(api.UPLOAD_FILE)
def upload_file(core: Core, actor: Actor, request: api.UploadFile) -> Data:
    board, given = open_board(core, request.board), [uploads.decoded(request)]
    return _uploaded(uploads.attach(board, actor, request.card_id, given, reply=_uploaded))


@handles(api.ADD_CHAT_FILE)
def add_chat_file(core: Core, actor: Actor, request: api.AddChatFile) -> Data:
    def reply(files: list[Json]) -> Data:
        return Data(data={"cardId": request.card_id, "turn": request.turn_id, "files": files})

    return _attach_in_chat(core, actor, request, [uploads.decoded(request)], reply)


@handles(api.POST_FILE)
def post_file(core: Core, actor: Actor, request: api.PostFile) -> Data:
    given = [uploads.upload(request.file_name, request.content_type, request.content)]
    if request.in_chat:
        return _attach_in_chat(core, actor, request, given, _uploaded)
    return _uploaded(uploads.attach(open_board(core, request.board), actor, request.card_id, given, reply=_uploaded))


@handles(api.REMOVE_FILE)
def remove_file(core: Core, actor: Actor, request: api.RemoveFile) -> Data:
    board = open_board(core, request.board)
    return saving.revised(uploads.detach(board, actor, request.card_id, request.stored_name, saving.revised))


@handles(api.GET_FILE)
def get_file(core: Core, _actor: Actor, request: api.GetFile) -> Download:
    return _open(core, request, NotFound("File not found"), request.sn).download(request)


@handles(api.FILE_CONTENTS)
def file_contents(core: Core, _actor: Actor, request: api.ReadFile) -> Download:
    return _open(core, request, _out_of_range(request)).download(request)


@handles(api.SHOW_FILE)
def show_file(core: Core, _actor: Actor, request: api.ShowFile) -> Data:
    file = _open(core, request, _out_of_range(request))
    start, end = file.span(request)
    start = min(max(start, request.offset), end)
    content = b"".join(file.chunks(start, min(end, start + SHOWN_BYTES)))
    if request.tail_bytes and rules.is_text(file.media_type) and (split := _REST_OF_CHARACTER.match(content)):
        start, content = start + split.end(), content[split.end() :]
    body, used = _readable(content, is_all=start + len(content) == file.stored.size)
    about = {"name": file.name, "mime_type": file.media_type, "size": file.stored.size, "offset": start}
    left = end - start - used
    return Data(data=about | body | ({"omitted_bytes": left, "next_offset": start + used} if left else {}))


def _uploaded(files: list[Json]) -> Data:
    return Data(data={"ok": True, "file": files[0]})


def _attach_in_chat(
    core: Core,
    actor: Actor,
    request: api.AddChatFile | api.PostFile,
    given: Sequence[uploads.Upload],
    reply: Callable[[list[Json]], Data],
) -> Data:
    board = open_board(core, request.board)
    notes = partial(file_notes, board, actor, "user", request.turn_id)
    return reply(uploads.attach(board, actor, request.card_id, given, notes, reply=reply))


def _out_of_range(request: api.ReadFile) -> Invalid:
    return Invalid(f'attachment index {request.file_idx} is out of range for card "{request.card_id}"')


def _open(core: Core, request: api.ReadFile, missing: LoreError, expected: str = "") -> _File:
    entries = rules.listed(open_board(core, request.board).card(request.card_id).card.data)
    if request.file_idx >= len(entries):
        raise missing
    entry = entries[request.file_idx]
    stored_name = str(entry.get("stored_name"))
    if expected and expected != stored_name:
        raise Conflict(f"File reference is stale: index {request.file_idx} now holds {stored_name}")
    with core.database.reading() as connection:
        stored = attachments.find(connection, request.board, request.card_id, stored_name)
    if stored is None:
        raise NotFound(f"File not found: the card lists {stored_name}, but holds no bytes under that name")
    # The entry can be edited, so it is trusted no more than an upload.
    return _File(core, stored, rules.display_name(str(entry.get("name", ""))), rules.media_type(entry.get("mime_type")))


def _readable(content: bytes, is_all: bool) -> tuple[Json, int]:
    """Return the content as text or else base64, and the bytes used. A split last character is left out."""
    with suppress(UnicodeDecodeError):
        text, used = codecs.utf_8_decode(content, "strict", is_all)
        if "\0" not in text and len(orjson.dumps(text)) <= 2 * SHOWN_BYTES + 2 and (used or not content):
            return {"text": text}, used
    return {"base64": base64.b64encode(content).decode()}, len(content)

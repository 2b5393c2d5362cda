"""Stores files on a card: their entries, their bytes and any chat messages about them, all or none."""

import base64
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sqlalchemy import Connection

from loreboard import limits
from loreboard.cards import attachments as rules
from loreboard.errors import Invalid, LoreError, NotFound, TooLarge
from loreboard.model.api.attachments import FileContent
from loreboard.model.api.boards import Data
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import Json
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.services.boards.chat.log import Watchers
from loreboard.services.boards.live.board import Board, Replier, Stored
from loreboard.store import attachments, chats
from loreboard.store.attachments import PART_BYTES, Attachment

CARD_FILES = 1000
BOARD_FILES = 20_000
BOARD_FILE_BYTES = 4 * 1024 * 1024 * 1024

_ABANDONED_SECONDS = 24 * 3600
_PAUSE_SECONDS = 0.0002


class Upload(NamedTuple):
    name: str
    media_type: str
    content: bytes


def upload(name: str, media_type: str, content: bytes) -> Upload:
    if not content:
        raise Invalid("Empty upload body")
    if len(content) > limits.ATTACHMENT_BYTES:
        raise TooLarge(f"the file has {len(content)} bytes; the limit is {limits.ATTACHMENT_BYTES}")
    return Upload(rules.display_name(name), rules.media_type(media_type), content)


def decoded(file: FileContent) -> Upload:
    if not file.file_name.strip():
        raise Invalid("manage.upload-card-file requires file_name")
    if not file.model_fields_set & {"bytes", "text", "base64"}:
        raise Invalid("manage.upload-card-file requires args.bytes, args.text, or args.base64")
    try:
        content = bytes(file.bytes) or file.text.encode() or _from_base64(file.base64)
    except ValueError:
        raise Invalid("bytes: each must be from 0 to 255" if file.bytes else "base64: is not valid base64") from None
    return upload(file.file_name, file.content_type, content)


def attach(
    board: Board,
    actor: Actor,
    card_id: str,
    uploads: Sequence[Upload],
    chat: Callable[[list[Json]], list[Json]] | None = None,
    *,
    done: bool = False,
    reply: Callable[[list[Json]], Data] | None = None,
) -> list[Json]:
    """Attach files and return their entries, each with its index. `chat` makes the messages that go with them.

    `done` clears the chat's processing flag. `reply` makes an operation's reply, to be stored with the files.
    """
    core = board.core
    added: list[Json] = []
    serial = 0

    def edit(_: Stored | None) -> Json:
        nonlocal added, serial
        card = board.card(card_id).card
        entries = rules.listed(card.data)
        if len(entries) + len(uploads) > CARD_FILES:
            raise TooLarge(f"a card may have {CARD_FILES} files; remove some first")
        # Any upload that raises the serial also changes the card, which makes this run again.
        with core.database.reading() as connection:
            serial = attachments.last_serial(connection, board.id, card_id)
        names, serial = rules.stored_names([one.name for one in uploads], entries, serial)
        new = [_entry(core, one, name, chat is not None) for one, name in zip(uploads, names, strict=True)]
        added = [{**one, "fileIdx": index, "file_idx": index} for index, one in enumerate(new, len(entries))]
        return {**card.document, "card_data": {**card.data, "files": entries + new}}

    def also(connection: Connection, seq: int) -> None:
        _make_room(connection, board, uploads)
        for one, blob, entry in zip(uploads, blobs, added, strict=True):
            attachments.add_part(connection, blob, 0, _part(one, 0))
            attachments.add(connection, board.id, Attachment(card_id, entry["stored_name"], blob, entry["size"]))
        attachments.set_serial(connection, board.id, card_id, serial)
        if chat:
            chats.append(connection, board.id, card_id, seq, chat(added))
        if done:
            chats.set_claim(connection, board.id, card_id, None)
        if reply:
            idempotency.keep(connection, reply(added))

    board.card(card_id)
    with _staged(core, uploads) as blobs:
        board.change(actor, card_id, edit, action="upload", restart=False, also=also)
    if chat:
        core.part(Watchers).announce(board, [card_id])
    return added


def detach(board: Board, actor: Actor, card_id: str, stored_name: str, reply: Replier) -> int:
    """Delete a file's entry and its bytes, and return the card's revision."""

    def edit(_: Stored | None) -> Json:
        card = board.card(card_id).card
        entries = rules.listed(card.data)
        kept = [entry for entry in entries if entry.get("stored_name") != stored_name]
        if len(kept) == len(entries):
            raise NotFound(f"File not found: the card lists no {quoted(stored_name)}")
        return {**card.document, "card_data": {**card.data, "files": kept}}

    def also(connection: Connection, _seq: int) -> None:
        stored = attachments.find(connection, board.id, card_id, stored_name)
        if stored:
            attachments.remove(connection, board.id, stored)

    return board.change(actor, card_id, edit, action="remove file", restart=False, also=also, reply=reply)


def _entry(core: Core, one: Upload, stored_name: str, in_chat: bool) -> Json:
    entry = {"name": one.name, "stored_name": stored_name, "size": len(one.content), "mime_type": one.media_type}
    return entry | {"uploaded_at": timestamp(core.clock(), "milliseconds"), "chat": in_chat}


@contextmanager
def _staged(core: Core, uploads: Sequence[Upload]) -> Iterator[list[str]]:
    """Write all but each file's first part, a transaction each, so that other writers get their turn between.

    Nothing refers to those parts until the card's change commits.
    """
    now = core.clock()
    blobs = [f"{timestamp(now, 'microseconds')} {secrets.token_hex(8)}" for _ in uploads]
    try:
        for one, blob in zip(uploads, blobs, strict=True):
            for number in range(1, -(-len(one.content) // PART_BYTES)):
                with core.database.writing() as connection:
                    attachments.add_part(connection, blob, number, _part(one, number))
                # The lock is not fair: without a pause we would take it again before a waiting thread woke.
                time.sleep(_PAUSE_SECONDS)
        yield blobs
    except Exception:
        _drop(core, blobs)
        raise
    if any(len(one.content) > PART_BYTES for one in uploads):
        # The upload is stored, so a failure to tidy up must not make it look refused.
        with suppress(LoreError):
            with core.database.reading() as connection:
                left_by_crashes = attachments.unfinished(connection, timestamp(now - _ABANDONED_SECONDS))
            _drop(core, left_by_crashes)


def _drop(core: Core, blobs: Sequence[str]) -> None:
    if blobs:
        with core.database.writing() as connection:
            attachments.drop_unfinished(connection, blobs)


def _part(one: Upload, number: int) -> memoryview:
    return memoryview(one.content)[number * PART_BYTES : (number + 1) * PART_BYTES]


def _make_room(connection: Connection, board: Board, uploads: Sequence[Upload]) -> None:
    """Delete the oldest files that no card lists until the uploads fit. Until then they are kept for a restore."""
    count, size = attachments.usage(connection, board.id)
    count, size = count + len(uploads), size + sum(len(one.content) for one in uploads)
    unlisted = _unlisted(connection, board)
    while count > BOARD_FILES or size > BOARD_FILE_BYTES:
        oldest = next(unlisted, None)
        if oldest is None:
            limit = f"{BOARD_FILES} files and {BOARD_FILE_BYTES} bytes"
            raise TooLarge(f"a board may hold {limit}; remove some first")
        attachments.remove(connection, board.id, oldest)
        count, size = count - 1, size - oldest.size


def _unlisted(connection: Connection, board: Board) -> Iterator[Attachment]:
    listed = {(card.id, entry.get("stored_name")) for card, _ in board.cards() for entry in rules.listed(card.data)}
    for one in attachments.oldest_first(connection, board.id):
        if (one.card_id, one.stored_name) not in listed:
            yield one


def _from_base64(text: str) -> bytes:
    """Decode base64 in either alphabet, with or without padding and line breaks."""
    packed = text.encode("ascii").translate(bytes.maketrans(b"-_", b"+/"), b" \t\r\n")
    return base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True)

"""The operations on a card's chat."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from sqlalchemy import Connection

from loreboard.cards import attachments, chat
from loreboard.errors import Invalid
from loreboard.model.api import chats as api
from loreboard.model.api.attachments import FileContent
from loreboard.model.api.boards import Data
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards import uploads
from loreboard.services.boards.chat import log
from loreboard.services.boards.chat.log import message
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.live.streams import Client
from loreboard.services.boards.live.subscriptions import Subscriptions
from loreboard.services.handlers import Handlers
from loreboard.store import chats
from loreboard.store.chats import Claim, Heading

handles = Handlers()

# A snapshot has room for this many long chats. More share it equally.
SNAPSHOT_CHATS = 8

_FILE_KEYS = ("name", "stored_name", "size", "mime_type", "uploaded_at", "chat", "fileIdx", "file_idx")


def histories(board: Board) -> Json:
    """Return the snapshot's entry for each card that has had a chat."""
    busy = log.processing(board)
    with board.core.database.reading() as connection:
        card_ids = _chatting(connection, board)
        share = -(-len(card_ids) // SNAPSHOT_CHATS)
        return {
            card_id: log.shown(connection, board, card_id, share) | {"receiving": False, "processing": card_id in busy}
            for card_id in card_ids
        }


def say(
    board: Board,
    actor: Actor,
    role: str,
    said: api.StageReply,
    *,
    done: bool = False,
    reply: Callable[[Json], Data] | None = None,
) -> Json:
    """Add a message. Those of its files that carry content are attached, and noted before it.

    `done` clears the processing flag. `reply` makes an operation's reply from the message, to be stored with it.
    """
    card_id = board.card(said.card_id).card.id
    given = [uploads.decoded(FileContent.decode(_normalized(one))) for one in said.files if _has_content(one)]
    named = [reference(one) for one in said.files if not _has_content(one)]
    one = message(board, actor, role, said.text, said.turn_id, named)
    if not given:
        log.record(board, card_id, [one], (lambda _: None) if done else None, reply(one) if reply else None)
        return one

    def whole(added: list[Json]) -> Json:
        return {**one, "files": named + added}

    def messages(added: list[Json]) -> list[Json]:
        return [*file_notes(board, actor, role, said.turn_id, added), whole(added)]

    stored = (lambda added: reply(whole(added))) if reply else None
    return whole(uploads.attach(board, actor, card_id, given, messages, done=done, reply=stored))


def file_notes(board: Board, actor: Actor, role: str, turn: str, added: Sequence[Json]) -> list[Json]:
    return [message(board, actor, "system", chat.file_note(role, one, one["fileIdx"]), turn) for one in added]


def reference(file: Json | str) -> Json:
    """Return what a message keeps of a file that it only names."""
    fields = {"name": file} if isinstance(file, str) else file
    if not (fields.get("name") or fields.get("stored_name")):
        raise Invalid("files: each needs a name, or a file_name with its content as text, base64 or bytes")
    return {key: fields[key] for key in _FILE_KEYS if isinstance(fields.get(key), str | int)}


@handles(api.READ_CHATS)
def read_chats(core: Core, _actor: Actor, request: api.ReadChats) -> Data:
    return Data(data={"cardId": request.card_id or None, **_read(open_board(core, request.board), request)})


@handles(api.GET_CHATS)
def get_chats(core: Core, _actor: Actor, request: api.ReadChats) -> Data:
    return Data(data={"ok": True, **_read(open_board(core, request.board), request)})


@handles(api.STAGE_REPLY)
def stage_reply(core: Core, actor: Actor, request: api.StageReply) -> Data:
    reply = partial(_staged, request.card_id)
    return reply(say(open_board(core, request.board), actor, "assistant", request, reply=reply))


@handles(api.STAGE_FAILURE)
def stage_failure(core: Core, actor: Actor, request: api.StageFailure) -> Data:
    said = api.StageReply(card_id=request.card_id, text=request.failure, turn_id=request.turn_id)
    reply = partial(_staged, request.card_id)
    return reply(say(open_board(core, request.board), actor, "system", said, reply=reply))


@handles(api.ADD_ENTRY)
def add_entry(core: Core, actor: Actor, request: api.AddMessage) -> Data:
    reply = partial(_staged, request.card_id)
    return reply(say(open_board(core, request.board), actor, request.role, request, done=request.done, reply=reply))


@handles(api.POST_CHAT)
def post_chat(core: Core, actor: Actor, request: api.AddMessage) -> Data:
    def reply(added: Json) -> Data:
        return Data(data={"ok": True, "id": added["id"]})

    return reply(say(open_board(core, request.board), actor, request.role, request, done=request.done, reply=reply))


def _state(active: bool | None, core: Core, _actor: Actor, request: api.ChatState) -> Data:
    """Set the processing flag, or with None read it."""
    if request.board_id not in ("", request.board):
        raise Invalid(f"Unknown board_id: {request.board_id[:100]}")
    board = open_board(core, request.board)
    board.card(request.card_id)
    is_active = request.card_id in log.processing(board) if active is None else active
    reply = Data(data={"boardId": board.id, "cardId": request.card_id, "active": is_active})
    if active:
        timed = Claim(until=core.clock() + core.settings.chat_seconds)
        log.processing(board)
        log.record(
            board, request.card_id, update_claim=lambda claim: claim if claim and claim.run else timed, reply=reply
        )
    elif active is False:
        log.record(board, request.card_id, update_claim=lambda _: None, reply=reply)
    return reply


def _subscribe(wanted: bool, core: Core, actor: Actor, request: api.Subscribe) -> Data:
    board = open_board(core, request.board)
    if wanted:
        board.card(request.card_id)
        log.processing(board)
    core.part(Subscriptions).change(board, Client(actor.person, request.client_id), ("chat", request.card_id), wanted)
    return Data(data={"ok": True, "clientId": request.client_id, "cardId": request.card_id, "subscribed": wanted})


def _watch(wanted: bool, core: Core, actor: Actor, request: api.Watch) -> Data:
    board = open_board(core, request.board)
    if wanted and request.card_id:
        board.card(request.card_id)
    client = Client(actor.person, request.client_id)
    core.part(Subscriptions).change(board, client, ("channel", request.card_id, request.channel_name), wanted)
    reply = {"ok": True, "clientId": request.client_id, "channelName": request.channel_name, "subscribed": wanted}
    return Data(data=reply | ({"cardId": request.card_id} if request.card_id else {}))


handles(api.IS_PROCESSING)(partial(_state, None))
handles(api.START_PROCESSING)(partial(_state, True))
handles(api.END_PROCESSING)(partial(_state, False))
handles(api.SUBSCRIBE)(partial(_subscribe, True))
handles(api.UNSUBSCRIBE)(partial(_subscribe, False))
handles(api.WATCH_BOARD)(partial(_watch, True))
handles(api.UNWATCH_BOARD)(partial(_watch, False))
handles(api.WATCH_CARD)(partial(_watch, True))
handles(api.UNWATCH_CARD)(partial(_watch, False))


def _staged(card_id: str, added: Json) -> Data:
    return Data(data={"cardId": card_id} | {key: added[key] for key in ("id", "role", "turn", "files")})


def _has_content(file: Json) -> bool:
    return any(file.get(key) is not None for key in ("text", "base64", "bytes"))


def _normalized(file: Json) -> Json:
    """Return a file with the names that uploads use, given those of an entry or their camelCase forms."""
    name = file.get("file_name") or file.get("fileName") or file.get("name")
    kind = file.get("content_type") or file.get("contentType") or file.get("mime_type")
    return {**file, "file_name": name, "content_type": kind}


def _chatting(connection: Connection, board: Board) -> list[str]:
    return list(filter(board.has, chats.changed_since(connection, board.id)))


def _read(board: Board, request: api.ReadChats) -> Json:
    log.processing(board)
    with board.core.database.reading() as connection:
        card_ids = [board.card(request.card_id).card.id] if request.card_id else _chatting(connection, board)
        chosen = (chat.in_turns(chats.headings(connection, board.id, card_id), request) for card_id in card_ids)
        wanted = sorted(one for headings in chosen for one in headings)[-request.tail :]
        # One card's whole history always fits.
        fitting = sum(size <= chats.HISTORY_BYTES for size in accumulate(one.size for one in reversed(wanted)))
        omitted = len(wanted) - fitting
        messages = _messages(connection, board, wanted[omitted:], tagged=not request.card_id)
    return {"messages": messages} | ({"omitted": omitted} if omitted else {})


def _messages(connection: Connection, board: Board, headings: Sequence[Heading], tagged: bool) -> list[Json]:
    numbers: dict[str, list[int]] = defaultdict(list)
    for one in headings:
        numbers[one.card_id].append(one.number)
    found: dict[tuple[str, int], Json] = {}
    for card_id, wanted in numbers.items():
        stored, card = chats.read(connection, board.id, card_id, wanted), board.find(card_id)
        hinted = chat.with_hints(list(stored.values()), card_id, attachments.listed(card.card.data) if card else [])
        tag = {"cardId": card_id} if tagged else {}
        found |= {(card_id, number): one | tag for number, one in zip(stored, hinted, strict=True)}
    # The oldest may have been dropped since their headings were read.
    return [found[key] for one in headings if (key := (one.card_id, one.number)) in found]

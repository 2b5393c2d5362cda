"""The rules of a card's chat: what a turn is, which messages a filter keeps, and how they point at files."""

import re
import shlex
from collections.abc import Sequence
from typing import Protocol, TypeVar

from loreboard.cards.attachments import STORED_NAME
from loreboard.model.api.chats import ReadChats
from loreboard.model.values import Json

_PROBE = "__probe__echo__probe__"
_INDEX_KEYS = {"fileIdx", "file_idx"}
_FILE_NOTE = re.compile(r"(?:file uploaded|AI generated): .* as (\S{1,100}) #([0-9]{1,9})", re.DOTALL)


class Heading(Protocol):
    @property
    def role(self) -> str: ...
    @property
    def turn(self) -> str: ...


H = TypeVar("H", bound=Heading)


def in_turns(history: Sequence[H], wanted: ReadChats) -> list[H]:
    """Return the messages of the turns that a request asks for. `tail` is left to the caller."""
    if wanted.turn_id:
        return [one for one in history if one.turn == wanted.turn_id]
    if wanted.all_turns or (wanted.tail and not wanted.tail_turns):
        return list(history)
    turns = _turns(history)
    order = list(dict.fromkeys(turns))
    if before := wanted.tail_turns_before_id:
        order = order[: order.index(before)] if before in order else []
    kept = set(order[-(wanted.tail_turns or 1) :])
    return [one for one, turn in zip(history, turns, strict=True) if turn in kept]


def file_note(role: str, entry: Json, index: int) -> str:
    origin = "AI generated" if role == "assistant" else "file uploaded"
    return f"{origin}: {entry['name']} as {entry['stored_name']} #{index}"


def with_hints(messages: Sequence[Json], card_id: str, entries: Sequence[Json]) -> list[Json]:
    """Add to each system message that names a file a hint on how to fetch it. Every index given is current."""
    places = {str(entry.get("stored_name")): index for index, entry in enumerate(entries)}

    def reindexed(file: Json) -> Json:
        if not (file.keys() & _INDEX_KEYS and "stored_name" in file):
            return file
        index = places.get(str(file["stored_name"]))
        current = {} if index is None else dict.fromkeys(file.keys() & _INDEX_KEYS, index)
        return {key: one for key, one in file.items() if key not in _INDEX_KEYS} | current

    def hinted(message: Json) -> Json:
        if message.get("files"):
            message = {**message, "files": [reindexed(file) for file in message["files"]]}
        note = message["role"] == "system" and _FILE_NOTE.fullmatch(message["text"])
        if not note:
            return message
        index = places.get(note[1], len(entries)) if STORED_NAME.fullmatch(note[1]) else int(note[2])
        hint = f"Retrieve using inspect-file-contents --card-id {shlex.quote(card_id)} --file-idx {index}"
        return {**message, "retrieval_hint": hint} if index < len(entries) else message

    return [hinted(message) for message in messages]


def probe_text(text: str) -> str | None:
    """Return what a test message wraps, or None for an ordinary one."""
    if len(text) >= 2 * len(_PROBE) and text.startswith(_PROBE) and text.endswith(_PROBE):
        return text[len(_PROBE) : -len(_PROBE)].strip()
    return None


def _turns(history: Sequence[Heading]) -> list[str | int]:
    """Return each message's turn. One with no turn id starts a turn if it is a user's, and else continues the last."""
    turns: list[str | int] = []
    for place, one in enumerate(history):
        turns.append(one.turn or (turns[-1] if turns and one.role != "user" else place))
    return turns

"""Shortens a result to what an agent's host will show, saying in place how much was left out."""

import re
from typing import Any

import orjson

RESULT_BYTES = 40_000

# Less room than this would hold a mark and nothing else.
_MIN_ROOM = 200
_MARK_ROOM = 64
# A few rows that are whole say more than many that are cut, whereas an object should keep its keys.
_MIN_ITEMS = 10
_MARK = re.compile(rb"\[loreboard cut \d+ of \d+ (?:items|keys|characters)\]")


def cut(value: Any, room: int = RESULT_BYTES) -> Any:
    """Return the value itself if its JSON fits in `room` bytes, else a copy in which the largest parts are cut."""
    return _fitted(value, len(orjson.dumps(value)), room)


def holds_cut_mark(value: Any) -> bool:
    return _MARK.search(orjson.dumps(value)) is not None


def _fitted(value: Any, size: int, room: int) -> Any:
    if size <= room:
        return value
    if isinstance(value, str):
        return _cut_text(value, room)
    if isinstance(value, list):
        kept = _first_that_fit(value, [1] * min(len(value), room), room, max(room // _MIN_ITEMS, _MIN_ROOM))
        return kept + [_mark(len(kept), len(value), "items")] * (len(kept) < len(value))
    if isinstance(value, dict):
        keys = list(value)
        overheads = [len(orjson.dumps(key)) + 2 for key in keys[:room]]
        kept = _first_that_fit(list(value.values()), overheads, room, _MIN_ROOM)
        rest = {_mark(len(kept), len(value), "keys"): None} if len(kept) < len(value) else {}
        return dict(zip(keys, kept, strict=False)) | rest
    return value


def _first_that_fit(parts: list[Any], overheads: list[int], room: int, min_bytes: int) -> list[Any]:
    """Return the first parts that can each have `min_bytes`. Small ones stay whole; the rest share the room."""
    room -= _MARK_ROOM
    sizes: list[int] = []
    needed = 0
    for part, overhead in zip(parts, overheads, strict=False):
        size = len(orjson.dumps(part))
        needed += overhead + min(size, min_bytes)
        if needed > room:
            break
        sizes.append(size)
    share = _share(sizes, room - sum(overheads[: len(sizes)]))
    return [_fitted(part, size, share) for part, size in zip(parts, sizes, strict=False)]


def _share(sizes: list[int], room: int) -> int:
    """Return the most that any one part may take."""
    for done, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - done)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def _cut_text(text: str, room: int) -> str:
    kept = text[: room - _MARK_ROOM]
    # Escapes and other scripts take several bytes a character.
    while (size := len(orjson.dumps(kept))) > room - _MARK_ROOM:
        kept = kept[: len(kept) * (room - _MARK_ROOM) // size]
    return kept + _mark(len(kept), len(text), "characters")


def _mark(kept: int, total: int, unit: str) -> str:
    return f"[loreboard cut {total - kept} of {total} {unit}]"

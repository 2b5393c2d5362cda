"""Carries an edit from the revision that its author saw to the newest, and refuses one that clashes."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson

from loreboard.errors import Conflict
from loreboard.model.values import ABSENT, Json, read_path

# The history's action for a revision that changed one list item by its index.
ITEM_EDIT = "edit item"


class Past(NamedTuple):
    document: Json
    action: str


class _Trace(NamedTuple):
    """Where an item is now or, if it is gone, where it was last and what it held."""

    place: int
    item: Any
    is_gone: bool


def rebased(edit: Json, current: Any, versions: Iterable[Past]) -> Json:
    """Return the plain edit of `current` that does what `edit` meant. `versions` start at the one that it saw."""
    plain = {key: one for key, one in edit.items() if key not in ("seen", "was")}
    if "index" not in edit:
        _check(edit, current)
        return plain
    items = current if isinstance(current, list) else []
    place, item, is_gone = _trace(edit, items, versions)
    if "restore" in edit:
        return {"set": [*items[:place], item, *items[place:]] if is_gone else items}
    if is_gone:
        raise _conflict("someone else has removed or replaced this item", gone=True)
    _check(edit, item)
    if "merge" in edit:
        return {"index": place, "set": _fields(item) | edit["merge"]}
    return plain | {"index": place}


def _check(edit: Json, value: Any) -> None:
    """Refuse to replace a value that the edit's author has not seen, unless with the same."""
    if "was" not in edit or "append" in edit:
        return
    was, now = _fields(edit["was"]), _fields(value)
    mine = edit["merge"] if "merge" in edit else _fields(edit.get("set", edit["was"]))
    keys = mine if "merge" in edit else was | now | mine
    theirs = {key: now.get(key) for key in keys if now.get(key) not in (was.get(key), mine.get(key))}
    if theirs:
        raise _conflict("someone else has changed this since it was read", theirs=theirs)


def _conflict(message: str, **beside: Any) -> Conflict:
    error = Conflict(message)
    error.beside = beside
    return error


def _fields(value: Any) -> Json:
    """Return a value as an object. Notes and bare to-dos have the one field `text`."""
    return value if isinstance(value, dict) else {} if value is None else {"text": value}


def _trace(edit: Json, current: list[Any], versions: Iterable[Past]) -> _Trace:
    place, old = edit["index"], None
    for document, action in versions:
        value = read_path(document, edit["path"])
        value = edit.get("initial") if value is ABSENT or value is None else value
        new = value if isinstance(value, list) else []
        if old is None and not 0 <= place < len(new):
            raise Conflict(f"the list had no item {place} at revision {edit['seen']}")
        if old is not None:
            moved = _followed(old, new, place, action)
            if moved is None:
                return _Trace(place, old[place], True)
            place = moved
        old = new
    if old == current:
        return _Trace(place, current[place], False)
    # That revision is no longer kept, so only an unchanged item can be known.
    if "was" not in edit:
        raise Conflict(f"revision {edit['seen']} is not kept; read the card again")
    places = [at for at, item in enumerate(current) if _fields(item) == _fields(edit["was"])]
    if not places:
        return _Trace(max(place, 0), edit["was"], True)
    place = min(places, key=lambda at: abs(at - place))
    return _Trace(place, current[place], False)


def _followed(old: list[Any], new: list[Any], place: int, action: str) -> int | None:
    """Return where one revision put the item at `place`, or None if it removed it."""
    if old == new or (action == ITEM_EDIT and len(old) == len(new)):
        return place
    before, after = ([orjson.dumps(one, option=orjson.OPT_SORT_KEYS) for one in items] for items in (old, new))
    same = [at for at, one in enumerate(after) if one == before[place]]
    # Equal items keep their order.
    rank = before[:place].count(before[place])
    if rank < len(same):
        return same[rank]
    key = _naming_key(old, place)
    if key is None or action == ITEM_EDIT:
        return None
    named = [at for at, one in enumerate(new) if _fields(one).get(key) == _fields(old[place])[key]]
    return named[0] if len(named) == 1 else None


def _naming_key(items: list[Any], place: int) -> str | None:
    """Return the field that tells the items apart: `id`, or else the first text that no two of them share."""
    fields = _fields(items[place])
    texts = [key for key, one in fields.items() if one and isinstance(one, str)]
    for key in ["id"] if fields.get("id") is not None else texts:
        counts = Counter(str(_fields(one).get(key) or "") for one in items)
        if all(count == 1 for name, count in counts.items() if name):
            return key
    return None

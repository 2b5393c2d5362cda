"""Applies patches and edits to a card's document. Whatever they do not touch is shared with the original."""

from collections.abc import Callable, Iterable
from typing import Any

import orjson

from loreboard import limits
from loreboard.cards.card import as_list, as_object
from loreboard.cards.elements import DEFAULT_ROWS, MAX_COLUMNS
from loreboard.cards.rebasing import Past, rebased
from loreboard.errors import Conflict, Invalid
from loreboard.model.values import ABSENT, Json, read_path, with_path

_FILES = "card_data.files"
_ACTIONS = ("set", "merge", "append", "remove", "restore")
_KEYS = {"path", "index", "was", "seen", "initial", *_ACTIONS}
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_CHANGED = "someone else has changed this since it was read"


def patched(document: Json, patch: Json, since: Callable[[int], Iterable[Past]] = lambda _: ()) -> Json:
    """Merge objects one level deep, replace other values, and drop a key other than `card_data` for null.

    Returns `document` itself if nothing changes. `since` gives the card's versions from a revision on.
    """
    result = document
    for key, value in patch.items():
        if key not in ("fieldValues", "edit", "_stagedFiles"):
            result = _with_key(result, key, value)
    if "fieldValues" in patch:
        result = _with_field_values(result, patch["fieldValues"])
    if "edit" in patch:
        path = _edit_path(patch["edit"])
        result = _with_value(result, path, _edited(read_path(result, path), patch["edit"], since))
    if result.get("id") != document["id"]:
        raise Invalid("a patch cannot change a card's id; upsert a new card and deprecate this one")
    return result if "view" in patch else _keeping_columns(result, document)


def _keeping_columns(document: Json, before: Json) -> Json:
    """Note, in each editable table that has just lost its last row, the columns that it had and their types."""
    for index, element in enumerate(as_list(read_path(document, "view.elements"))):
        options = as_object(read_path(element, "data"))
        path = options.get("writeTo") or options.get("bind")
        if read_path(element, "kind") != "editable-table" or not isinstance(path, str):
            continue
        rows = [] if as_list(read_path(document, path)) else as_list(read_path(before, path))
        columns: Json = {}
        for row in rows[:DEFAULT_ROWS]:
            for key, value in as_object(row).items():
                columns[key] = columns.get(key) or (None if value == "" else _TYPES.get(type(value)))
        if columns:
            kept = dict(list(columns.items())[:MAX_COLUMNS])
            elements = [*document["view"]["elements"]]
            elements[index] = {**element, "data": {**options, "lastColumns": kept}}
            document = {**document, "view": {**document["view"], "elements": elements}}
    return document


def keeping_files(document: Json, before: Json) -> Json:
    """Carry the attachments over to a new definition that does not list any."""
    files, data = read_path(before, _FILES), document.get("card_data", {})
    if files is ABSENT or not isinstance(data, dict) or "files" in data:
        return document
    return {**document, "card_data": {**data, "files": files}}


def without_files(document: Json) -> Json:
    if read_path(document, _FILES) is ABSENT:
        return document
    return {**document, "card_data": {key: value for key, value in document["card_data"].items() if key != "files"}}


def merged_files(files: list[Json], more: Any) -> list[Json]:
    """Merge more entries into `files` by `stored_name`. A file keeps its index."""
    if not isinstance(more, list) or not all(isinstance(read_path(file, "stored_name"), str) for file in more):
        raise Invalid("file-upload requires payload.files, a list of objects that each have a stored_name")
    merged = list(files)
    places = {file["stored_name"]: index for index, file in enumerate(files)}
    for file in more:
        index = places.setdefault(file["stored_name"], len(merged))
        if index == len(merged):
            merged.append({})
        # An upload's reply has the index, and clients send that reply on as it is.
        merged[index] = merged[index] | {key: one for key, one in file.items() if key not in ("fileIdx", "file_idx")}
    return merged


def is_same(old: Any, new: Any) -> bool:
    """Return whether two values are the same JSON. `==` takes true for 1, and ignores the order of keys."""
    return old is new or (old == new and orjson.dumps(old) == orjson.dumps(new))


def _with_key(document: Json, key: str, value: Any) -> Json:
    old = document.get(key, ABSENT)
    if value is None and key != "card_data":
        return document if old is ABSENT else {name: one for name, one in document.items() if name != key}
    if isinstance(old, dict) and isinstance(value, dict):
        changed = {name: one for name, one in value.items() if not is_same(old.get(name, ABSENT), one)}
        return {**document, key: old | changed} if changed else document
    return document if is_same(old, value) else {**document, key: value}


def _with_field_values(document: Json, values: Any) -> Json:
    target = _write_target(document)
    # A form bound to all of `card_data` has only its own fields, so it must not replace the rest.
    if target == "card_data":
        if not isinstance(values, dict):
            raise Invalid("fieldValues must be an object, as the card's view has no writeTo inside card_data")
        return _with_key(document, target, values)
    if not target.startswith("card_data."):
        raise Invalid(f"writeTo must be inside card_data, and the view's first is {target[:200]}")
    return _with_value(document, target, values)


def _with_value(document: Json, path: str, value: Any) -> Json:
    _check_path(document, path)
    return document if is_same(read_path(document, path), value) else with_path(document, path, value)


def _write_target(document: Json) -> str:
    """Return the view's first `writeTo`; failing that, the `card_data` path that an editable table is bound to."""
    elements = as_list(read_path(document, "view.elements"))
    named = [read_path(element, "data.writeTo") for element in elements]
    tables = (read_path(one, "data.bind") for one in elements if read_path(one, "kind") == "editable-table")
    implied = [path for path in tables if isinstance(path, str) and path.startswith("card_data.")]
    return next((path for path in named + implied if isinstance(path, str)), "card_data")


def _check_path(document: Json, target: str) -> None:
    """Refuse a path through a list index that does not exist: writing would replace the list with an object."""
    keys, value = target.split("."), document
    if len(keys) > limits.JSON_DEPTH:
        raise Invalid(f"writeTo may have at most {limits.JSON_DEPTH} parts")
    for key in keys:
        inner = read_path(value, key)
        if isinstance(value, list) and (inner is ABSENT or key == "length"):
            raise Invalid(f"writeTo {target[:200]} names an item that its list does not have")
        value = inner


def _edit_path(edit: Any) -> str:
    """Check an edit's form, and return the path that it changes."""
    if not isinstance(edit, dict) or edit.keys() - _KEYS or sum(action in edit for action in _ACTIONS) != 1:
        raise Invalid(
            f"edit must have a path and one of {', '.join(_ACTIONS)}, and may have index, was, seen and initial"
        )
    path = edit.get("path")
    if not isinstance(path, str) or path.partition(".")[0] != "card_data":
        raise Invalid("edit.path must be inside card_data")
    if type(edit.get("index", 0)) is not int or not isinstance(edit.get("merge", {}), dict):
        raise Invalid("edit.index must be an integer, and edit.merge an object")
    if "remove" in edit and (edit["remove"] is not True or "index" not in edit):
        raise Invalid("edit.remove must be true, and needs an index")
    if type(edit.get("seen", 0)) is not int:
        raise Invalid("edit.seen must be a revision of the card")
    if "restore" in edit and (edit["restore"] is not True or not edit.keys() >= {"index", "seen"}):
        raise Invalid("edit.restore must be true, and needs an index and seen")
    return path


def _edited(current: Any, edit: Json, since: Callable[[int], Iterable[Past]]) -> Any:
    """Return what a checked edit makes of the value at its path."""
    if current is ABSENT or current is None:
        current = edit.get("initial")
    if "seen" in edit:
        edit = rebased(edit, current, since(edit["seen"]))
    if "index" not in edit:
        if edit.get("was", current) != current:
            raise Conflict(_CHANGED)
        return _applied(current, edit)
    index = _index_of(current, edit)
    item = [] if "remove" in edit else [_applied(current[index], edit)]
    return [*current[:index], *item, *current[index + 1 :]]


def _index_of(items: Any, edit: Json) -> int:
    """Return the index of the item to edit. One that other edits have moved is found by `was`."""
    if not isinstance(items, list):
        raise Conflict("edit.index needs a list, and edit.path does not hold one")
    index: int = edit["index"]
    if 0 <= index < len(items) and edit.get("was", items[index]) == items[index]:
        return index
    places = [place for place, item in enumerate(items) if item == edit.get("was", ABSENT)]
    if not places:
        raise Conflict(_CHANGED if "was" in edit else f"the list has no item {index}")
    return min(places, key=lambda place: abs(place - index))


def _applied(value: Any, edit: Json) -> Any:
    if "set" in edit:
        return edit["set"]
    if "merge" in edit and isinstance(value, dict | None):
        return (value or {}) | edit["merge"]
    if "append" in edit and isinstance(value, list | None):
        return [*(value or []), edit["append"]]
    raise Conflict("edit.merge needs an object and edit.append a list, and the value is something else")

"""Moves and resizes cards by rewriting their `view.layout`, and nothing else."""

from collections.abc import Sequence

from loreboard.cards.card import as_object
from loreboard.cards.views import STEP_PIXELS
from loreboard.model.values import Json, read_path

# Orders are this far apart, so that a later move usually fits between two and changes only its own card.
_GAP = 1024
# JavaScript holds no larger whole number exactly.
_MAX_ORDER = 2**53


def moved(documents: Sequence[Json], card_id: str, after: str) -> list[Json]:
    """Return the documents that must change for a card to follow `after`, or with "" to come first.

    `documents` are in reading order, where those without a `board.order` come last.
    """
    others = [one for one in documents if one["id"] != card_id]
    index = [one["id"] for one in others].index(after) + 1 if after else 0
    if documents[index]["id"] == card_id:
        return []
    card = next(one for one in documents if one["id"] == card_id)
    wanted = [*others[:index], card, *others[index:]]
    old = [_order(one) for one in wanted]
    new = _fitted(old, index) or [_GAP * (number + 1) for number in range(len(wanted))]
    changes = zip(wanted, old, new, strict=False)
    return [_with_layout(one, "board", "order", order) for one, was, order in changes if order != was]


def resized(document: Json, columns: int | None, height: int | None) -> Json:
    """Return a card with this width and minimum height. None leaves one as it is, and a height of 0 removes it."""
    if columns is not None:
        document = _with_layout(document, "board", "col", columns)
    if height is not None:
        document = _with_layout(document, "canvas", "h", height * STEP_PIXELS or None)
    return document


def _fitted(orders: Sequence[int | None], index: int) -> list[int] | None:
    """Return orders up to the card at `index`, keeping those that the others have. None means that there is no room."""
    fitted: list[int] = []
    for order in orders[:index]:
        fitted.append(order if order is not None else (fitted[-1] if fitted else 0) + _GAP)
    following = orders[index + 1] if index + 1 < len(orders) else None
    if following is None:
        own = (fitted[-1] if fitted else 0) + _GAP
    else:
        own = (fitted[-1] + following) // 2 if fitted else following - _GAP
    has_room = abs(own) < _MAX_ORDER and (not fitted or own > fitted[-1])
    return [*fitted, own] if has_room else None


def _order(document: Json) -> int | None:
    order = read_path(document, "view.layout.board.order")
    return int(order) if isinstance(order, int | float) else None


def _with_layout(document: Json, part: str, key: str, value: int | None) -> Json:
    view = as_object(document.get("view"))
    layout = as_object(view.get("layout"))
    fields = as_object(layout.get(part))
    if fields.get(key) == value:
        return document
    fields = {name: one for name, one in {**fields, key: value}.items() if one is not None}
    return {**document, "view": {**view, "layout": {**layout, part: fields}}}

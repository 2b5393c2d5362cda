"""The checked ways to change a card's definition, whichever door or command asks."""

from collections.abc import Callable

from loreboard.cards.patch import keeping_files
from loreboard.errors import Invalid
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.services.boards.live.board import Board, Stored
from loreboard.services.boards.validation import card_issues, harm_in


def save(board: Board, actor: Actor, card_id: str, document: Json, *, action: str, revision: int | None = None) -> int:
    """Store a whole card and restart it, even if it is unchanged. Return its new revision."""
    check_given(document)

    def edit(old: Stored | None) -> Json:
        return valid(board, keeping_files(document, old.card.document) if old else document)

    return _revision(board.change(actor, card_id, edit, action=action, revision=revision))


def amend(
    board: Board,
    actor: Actor,
    card_id: str,
    change: Callable[[Json], Json],
    *,
    action: str,
    revision: int | None = None,
) -> int:
    """Store what `change` makes of a live card, unless that is the same object. Return the card's revision."""
    board.card(card_id)

    def edit(_: Stored | None) -> Json | None:
        before = board.card(card_id).card.document
        document = change(before)
        return None if document is before else valid(board, document, before)

    return _revision(board.change(actor, card_id, edit, action=action, revision=revision))


def check_given(given: Json) -> None:
    """Refuse a card, or a part of one, that it would do harm to store."""
    if issue := harm_in(given):
        raise Invalid(f"Validation failed: {issue}")


def valid(board: Board, document: Json, before: Json | None = None) -> Json:
    if issues := card_issues(board.core, board.id, document, before):
        raise Invalid(f"Validation failed: {issues[0]}", *issues[1:], counted=False)
    return document


def _revision(stored: Stored | None) -> int:
    return stored.row.revision if stored else 0

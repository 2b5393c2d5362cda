"""Validates and saves a card's definition, for every operation and command that changes one."""

import asyncio
from collections.abc import Callable

from sqlalchemy import Connection

from loreboard import limits
from loreboard.cards.card import Card
from loreboard.cards.cut import holds_cut_mark
from loreboard.cards.patch import keeping_files
from loreboard.cards.validation import changed_part, definition_issues, size_issues
from loreboard.errors import Invalid
from loreboard.model.api.boards import Data
from loreboard.model.node import Actor
from loreboard.model.values import Json, is_too_deep
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.boards import confinement, removed
from loreboard.services.boards.live.board import Board, Replier, Stored
from loreboard.services.boards.live.driver import expressions
from loreboard.services.boards.sources.registry import Sources


def revised(revision: int) -> Data:
    """Return the usual reply to a change of a card."""
    return Data(data={"ok": True, "revision": revision})


def save(
    board: Board,
    actor: Actor,
    card_id: str,
    document: Json,
    *,
    action: str,
    revision: int | None = None,
    revives: bool = False,
    reply: Replier | None = None,
) -> int:
    """Store a whole card and restart it, even if it is unchanged. Return its new revision."""
    check_given(document)

    def merge(old: Card | None) -> Json:
        return _checked(board, actor, card_id, keeping_files(document, old.document) if old else document)

    return replace(
        board, actor, card_id, document, merge, action=action, revision=revision, revives=revives, reply=reply
    )


def replace(
    board: Board,
    actor: Actor,
    card_id: str,
    document: Json,
    merge: Callable[[Card | None], Json],
    *,
    action: str,
    revision: int | None = None,
    revives: bool = False,
    reply: Replier | None = None,
) -> int:
    """Store what `merge` makes of the card that `document` replaces, and return its revision.

    A removed card counts as that card only if the caller `revives` it, or the document does. Otherwise it is set aside.
    """
    displaced: Stored | None = None

    def edit(old: Stored | None) -> Json:
        nonlocal displaced
        is_new = old and old.row.removed and not (revives or removed.is_revival(board, old.card, document))
        displaced = old if is_new else None
        return merge(old.card if old and not is_new else None)

    def also(connection: Connection, _seq: int) -> None:
        if displaced:
            removed.set_aside(connection, board.id, displaced)

    return board.change(actor, card_id, edit, action=action, revision=revision, also=also, reply=reply)


def amend(
    board: Board,
    actor: Actor,
    card_id: str,
    change: Callable[[Json], Json],
    *,
    action: str,
    revision: int | None = None,
    reply: Replier | None = None,
) -> int:
    """Store what `change` makes of a live card, unless that is the same object. Return the card's revision."""
    board.card(card_id)

    def edit(_: Stored | None) -> Json | None:
        before = board.card(card_id).card.document
        document = change(before)
        return None if document is before else _checked(board, actor, card_id, document, before)

    return board.change(actor, card_id, edit, action=action, revision=revision, reply=reply)


def _checked(board: Board, actor: Actor, card_id: str, document: Json, before: Json | None = None) -> Json:
    confinement.check_change(board, actor, card_id, valid(board, document, before))
    return document


def check_given(given: Json) -> None:
    """Refuse a card, or a part of one, that is unsafe to store."""
    if issue := unsafe_reason(given):
        raise Invalid(f"Validation failed: {issue}")


def valid(board: Board, document: Json, before: Json | None = None) -> Json:
    if issues := card_issues(board.core, board.id, document, before):
        raise Invalid(f"Validation failed: {issues[0]}", *issues[1:], counted=False)
    return document


def unsafe_reason(given: Json) -> str | None:
    """Return why a card, or a part of one, is unsafe to store as it was sent, or None."""
    if is_too_deep(given):
        return f"/: a card may nest at most {limits.JSON_DEPTH} levels deep"
    if "__private" in given:
        return "/__private: is not supported, as every member can read every card"
    if holds_cut_mark(given):
        return (
            '/: this holds a "[loreboard cut …]" mark from a shortened result, so saving it would lose data. '
            "Send only the keys to change with manage_patch_card, "
            "or read the whole card from GET /api/boards/{board}/cards/{card_id}"
        )
    return None


def card_issues(core: Core, board: str, document: Json, before: Json | None = None) -> list[str]:
    """Return what is wrong with a card. Parts that it shares with `before`, a valid document, are skipped."""
    changed = changed_part(document, before)
    if issues := size_issues(changed):
        return issues
    issues = definition_issues(changed, expressions(core))
    if "source_defs" in changed and (sources := Card(changed).sources):
        issues += core.part(EventLoop).run_for_request(_source_issues(core.part(Sources), board, sources))
    return issues[: limits.PROBLEMS]


async def _source_issues(checker: Sources, board: str, sources: list[Json]) -> list[str]:
    found = await asyncio.gather(*(checker.issues(board, source) for source in sources))
    names = [str(source.get("bindTo", ""))[:200] for source in sources]
    return [f'source "{name}": {issue}' for name, issues in zip(names, found, strict=True) for issue in issues]

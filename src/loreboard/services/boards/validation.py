"""Whether a card may be saved: its size, its shape, its expressions and paths, and its sources."""

import asyncio

from loreboard import limits
from loreboard.cards.card import Card
from loreboard.cards.cut import holds_cut_mark
from loreboard.cards.sizes import size_issues
from loreboard.cards.validation import changed_part, definition_issues
from loreboard.model.values import Json, is_too_deep
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import Background
from loreboard.services.boards.live.expressions import expressions
from loreboard.services.boards.sources.fetching import Sources


def harm_in(given: Json) -> str | None:
    """Say why it would do harm to store a card, or a part of one, as it was sent."""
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
    """`before` is a valid earlier document; parts that are the same object in both are not checked again."""
    changed = changed_part(document, before)
    if issues := size_issues(changed):
        return issues
    issues = definition_issues(changed, expressions(core))
    if "source_defs" in changed and (sources := Card(changed).sources):
        issues += core.part(Background).run_for_request(_source_issues(core.part(Sources), board, sources))
    return issues[: limits.PROBLEMS]


async def _source_issues(checker: Sources, board: str, sources: list[Json]) -> list[str]:
    found = await asyncio.gather(*(checker.issues(board, source) for source in sources))
    names = [str(source.get("bindTo", ""))[:200] for source in sources]
    return [f'source "{name}": {issue}' for name, issues in zip(names, found, strict=True) for issue in issues]

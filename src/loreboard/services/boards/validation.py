from loreboard.model.values import Json
from loreboard.services.core import Core


def card_issues(core: Core, board: str, document: Json, before: Json | None = None) -> list[str]:
    """`before` is a valid earlier document; parts that are the same object in both are not checked again."""
    return []

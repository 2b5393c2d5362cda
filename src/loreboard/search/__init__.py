"""Finds the nodes that bear on a prompt. docs/reference/search.md explains the ranking and the gate."""

from loreboard.search.index import Index
from loreboard.search.ranking import Ranking
from loreboard.search.segment import Document

__all__ = ["Document", "Index", "Ranking"]

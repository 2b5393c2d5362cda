"""Node files by way of the change log, for rules that need more than the header in memory."""

from collections.abc import Iterable, Iterator

from loreboard.graph.writes.draft import Version
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.store import log
from loreboard.store.db.database import Database


class LogArchive:
    def __init__(self, database: Database) -> None:
        self._database = database

    def file(self, node: Node) -> NodeFile:
        return self._file(node.change)

    def versions(self, node: Node) -> Iterator[Version]:
        with self._database.reading() as connection:
            editions = log.history(connection, node.id)
        return (Version(self._file(one.change), one.person) for one in editions if one.change <= node.change)

    def pages(self, change_ids: Iterable[int]) -> Iterator[list[log.Change]]:
        """Yield many changes, holding no connection and little memory between pages."""
        for page in log.pages(change_ids):
            with self._database.reading() as connection:
                changes = log.fetch(connection, page)
            yield changes

    def _file(self, change: int) -> NodeFile:
        with self._database.reading() as connection:
            return NodeFile.decode(log.content(connection, change))

"""A home opened in this process, for tests that must set the clock."""

from datetime import datetime

from loreboard.model.api.nodes import GET_NODE
from loreboard.model.api.queue import QUEUE
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.runtime.core import Core, Planned
from loreboard.services.dispatch import perform
from loreboard.settings import Settings
from loreboard.store.log import Change

DAY = 86_400


def person(name, via="rest"):
    return Actor(f"person-{name}", name, "", via)


IMPORT = Actor(None, "import", "", "import")


class Home(Core):
    def __init__(self, folder, now="2026-03-02T12:00:00Z"):
        self.time = datetime.fromisoformat(now).timestamp()
        super().__init__(Settings(home=folder), lambda: self.time)

    def store(self, *texts, actor=IMPORT):
        """Append files to the log unchecked, as an import does."""
        changes = [Change(NodeFile(text).get("id"), revision_of(text.encode()), text.encode()) for text in texts]
        self.commit(actor, lambda _draft: Planned(None, "Store", changes))

    def get_node(self, node_id, viewer="ann"):
        perform(self, person(viewer), GET_NODE, {"id": node_id})

    def queue(self, viewer="ann", **fields):
        self.cache.catch_up()
        return perform(self, person(viewer), QUEUE, fields).model_dump(mode="json")

    def items(self, viewer="ann", **fields):
        found, offset = {}, 0
        while offset is not None:
            page = self.queue(viewer, limit=100, offset=offset, **fields)
            found, offset = found | by_id(page), page["next_offset"]
        return found


def by_id(queue):
    return {item["id"]: item for item in queue["items"]}

"""Lists the newest writes for review. It reads the log alone, so it never waits for the mirror."""

from collections.abc import Sequence

from sqlalchemy import Connection

from loreboard.graph import lifecycle
from loreboard.graph.writes.draft import require
from loreboard.model.api.agent_writes import AGENT_WRITES, KEEP, AgentWrites, Keep, Kept, ListAgentWrites, Write
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.history.operations import message_about
from loreboard.store import agent_writes, history

handles = Handlers()

DAYS = 14
# For this long a node that a person retracted stays in the list, where they can undo that.
UNDO_SECONDS = 600
# How many changes are read for each one shown, since a busy node has many.
_SPARE = 10


@handles(AGENT_WRITES)
def list_agent_writes(core: Core, _actor: Actor, request: ListAgentWrites) -> AgentWrites:
    now = int(core.clock())
    with core.database.reading() as connection:
        unkept = agent_writes.unkept(connection, now - DAYS * 86_400)
    with core.read() as graph:
        retracted = dict(graph.retracted)
    long_ago = timestamp(now - UNDO_SECONDS)
    listed = [change for node_id, change in unkept if not _dealt_with(retracted.get(node_id), change, long_ago)]
    shown = set(listed[request.offset : request.offset + request.limit])
    return AgentWrites(writes=writes_of(core, [one for one in unkept if one[1] in shown]), count=len(listed))


def _dealt_with(retracted: Node | None, change: int, long_ago: str) -> bool:
    """Return whether a later retraction settled this write. An agent's own retraction is a write like any other."""
    return retracted is not None and retracted.change != change and retracted.text("retracted") < long_ago


@handles(KEEP)
def keep(core: Core, _actor: Actor, request: Keep) -> Kept:
    with core.read() as graph:
        require(graph, request.id)

    def change(connection: Connection) -> Kept:
        agent_writes.keep(connection, request.id, request.seq)
        return Kept(id=request.id)

    return core.write(change)


def latest(core: Core, limit: int) -> list[Write]:
    """Return the newest change of the nodes that changed last, whoever made it."""
    with core.database.reading() as connection:
        changes = history.newest(connection, limit * _SPARE)
    newest: dict[str, int] = {}
    for node_id, change in changes:
        newest.setdefault(node_id, change)
    return writes_of(core, list(newest.items())[:limit])


def writes_of(core: Core, changes: Sequence[tuple[str, int]]) -> list[Write]:
    """Describe changes, each given as a node's id and the change's number."""
    core.cache.catch_up()
    with core.read() as graph:
        nodes = {change: graph.nodes[node_id] for node_id, change in changes}
    with core.database.reading() as connection:
        events = history.events(connection, list(nodes))
    return [_write(nodes[event.change], event) for event in events]


def _write(node: Node, event: history.Event) -> Write:
    return Write(
        id=node.id,
        type=node.type,
        title=node.title,
        summary=node.summary,
        project=node.project or None,
        created=event.is_first,
        message=message_about(node.id, event),
        by=event.actor.name,
        via=event.actor.via,
        date=timestamp(event.at),
        seq=event.seq,
        retracted=lifecycle.retraction(node),
    )

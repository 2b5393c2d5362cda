"""Claims the top of the queue. The ranking only proposes: each claim is decided as any other is, one at a time."""

from functools import partial

from loreboard.errors import Conflict, Invalid, TransitionDenied
from loreboard.graph.queue import leases as rules
from loreboard.graph.queue.items import Item
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.leases import OnTask
from loreboard.model.api.queue import QueueFilters, QueueItem
from loreboard.model.api.taking import CLAIM_NEXT, Taken
from loreboard.model.lease import Lease
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.queue import leases, ranking

handles = Handlers()

# How many to try before ranking again.
_CANDIDATES = 16
# A node whose schema refuses the claim must not stop the queue for everyone. If so many do, the caller should know.
MAX_REFUSALS = 20


@handles(CLAIM_NEXT)
def claim_next(core: Core, actor: Actor, request: QueueFilters) -> Taken:
    refuse_credentials(request.session)
    tried: set[str] = set()
    refusals: list[Invalid | TransitionDenied] = []
    while len(refusals) < MAX_REFUSALS:
        tried_before = len(tried)
        for item in ranking.ready(core, actor, request, tried, _CANDIDATES):
            tried.add(item["id"])
            try:
                return leases.apply(core, actor, OnTask(id=item["id"], session=request.session), partial(_take, item))
            except Conflict:
                continue
            except (Invalid, TransitionDenied) as error:
                refusals.append(error)
        if len(tried) == tried_before:
            break
    if refusals:
        raise refusals[0]
    return Taken(status="empty", item=None, lease=None)


def _take(item: Item, draft: Draft, request: OnTask, held: Lease | None) -> tuple[Taken, Lease | None]:
    claimed, lease = rules.claim_free(draft, request, held)
    said = claimed.model_dump(include={"comments", "earlier_comments"})
    return Taken(status="claimed", item=QueueItem(**item), lease=claimed.lease, **said), lease

"""Record when a node was last known to hold for its files: when its text or paths were written, or it was confirmed."""

from contextlib import suppress
from datetime import UTC, datetime

from loreboard.graph.writes.draft import Draft
from loreboard.model.code_paths import PATHS
from loreboard.model.dates import timestamp
from loreboard.model.header import Value
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile

CONFIRMED_AT = "paths_confirmed"
# Set only by a confirmation, which also accepts that a file is gone.
CONFIRMED_BY = "paths_confirmed_by"


def confirmed_now(draft: Draft, by: str | None) -> dict[str, Value | None]:
    # In milliseconds, since an agent may edit a file in the second in which it captured.
    return {CONFIRMED_AT: timestamp(draft.now.timestamp(), "milliseconds"), CONFIRMED_BY: by}


def confirmation_for(draft: Draft, file: NodeFile, stored: NodeFile | None, *, is_new: bool) -> dict[str, Value | None]:
    """Return the confirmation fields to set on a file. `is_new` says that its text or paths differ from `stored`."""
    given, before = file.get(CONFIRMED_AT), stored.get(CONFIRMED_AT) if stored else ""
    if not file.fields.get(PATHS) or given not in ("", before):
        return {}
    if stored and not is_new:
        return {key: stored.fields.get(key) for key in (CONFIRMED_AT, CONFIRMED_BY)}
    return confirmed_now(draft, None)


def confirmed_time(node: Node) -> float:
    """Return when a node last held for its files. An imported one may have only a date, and then that day's end."""
    for text in (node.text(CONFIRMED_AT), f"{node.date}T23:59:59Z"):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0)
    return 0

"""A node's priority, with who set it, when and through which door."""

from loreboard.errors import Invalid
from loreboard.graph.queue.facts import BUMPS
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.edits import unchanged
from loreboard.graph.writes.staging import stage
from loreboard.model.api.nodes import Written
from loreboard.model.api.priority import SetPriority
from loreboard.model.dates import timestamp
from loreboard.model.problems import quoted

_CLEARING = ("", "none", "clear", "p0")


def set_priority(draft: Draft, request: SetPriority) -> Written:
    asked = request.priority.strip().lower()
    if asked not in BUMPS and asked not in _CLEARING:
        raise Invalid(f"{quoted(asked)} is not a priority; use {', '.join(BUMPS)}, or none to clear it")
    file = draft.file(request.id)
    fields = {
        "priority": asked,
        "priority_by": draft.actor.author,
        "priority_at": timestamp(draft.now.timestamp()),
        "priority_via": draft.actor.via,
    }
    edited = file.with_fields(fields if asked in BUMPS else dict.fromkeys(fields))
    if edited is file or (file.get("priority"), file.get("priority_by")) == (asked, draft.actor.author):
        return unchanged(file)
    return stage(draft, edited, summary=f"Set the priority of {request.id} to {edited.get('priority') or 'none'}")

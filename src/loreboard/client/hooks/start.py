"""Tell a new or compacted conversation, or a subagent, the project's briefing and how to use the graph."""

from collections.abc import Callable, Iterator
from typing import Any

from loreboard.client.code import warnings
from loreboard.client.hooks import digest
from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.digest import fit, size
from loreboard.errors import LoreError
from loreboard.model.repos import lasting

QUEUE_ITEMS = 5
QUESTIONS = 3
_LINE_CHARS = 220
_GROUP_CHARS = 2500
# What a briefing leaves for the digest that comes with it.
_DIGEST_CHARS = 2000

# Facts, not orders: a host may take orders in injected text for an attack.
_INTRODUCTION = """\
Loreboard is this team's shared memory, and this folder is its project "{project}". Entries that bear on a prompt \
are added to it; the query_graph and get_node tools, or `loreboard search` and `loreboard get`, give more.
The team records each decision with its reason, and each piece of deferred work, when it happens: with the capture \
tool (project "{project}") or `loreboard add "..."`. What is not captured is lost when this conversation ends.
A capture's paths (`--path`) are the files or folders that it governs: an agent that opens one is told it.
A task is claimed before work on it starts{session}.
A commit with the trailer `Loreboard: <node id>` is linked to that node."""


def brief(call: HookCall) -> str:
    # First, so that it is forgotten even if the server is down. A resumed conversation still has what it was told.
    if call.text("source") in ("clear", "compact", "startup") and call.memory.read():
        _forget(call, owes_briefing=False)
    call.conversation.prune_others()
    return _briefing(call, digest.CONTEXT_CHARS, with_queue=True)


def brief_subagent(call: HookCall) -> str:
    """Return the briefing without the queue, since a subagent has its task."""
    # With no id, what it is told would count as told to its parent.
    return _briefing(call, digest.CONTEXT_CHARS, with_queue=False) if call.text("agent_id") else ""


def note_compaction(call: HookCall) -> str:
    """Have the next prompt or tool call bring the briefing, for a host that has no event after compaction."""
    _forget(call, owes_briefing=True)
    return ""


def with_owed_briefing(handler: Callable[[HookCall], str], call: HookCall) -> str:
    """Return a handler's text, after the briefing if that was compacted away."""
    if not call.memory.read().get("owes_briefing") or call.is_paused():
        return handler(call)
    # Tools run side by side, and only one of them brings it.
    with digest.remembering(call) as state:
        is_owed = state.pop("owes_briefing", False)
    try:
        briefing = _briefing(call, digest.CONTEXT_CHARS - _DIGEST_CHARS, with_queue=True) if is_owed else ""
        return fit(f"{briefing}\n\n{handler(call)}".strip(), digest.CONTEXT_CHARS, "query_graph")
    except LoreError:
        _forget(call, owes_briefing=is_owed)
        raise


def _forget(call: HookCall, *, owes_briefing: bool) -> None:
    with digest.remembering(call) as state:
        state.update(told={}, owes_briefing=owes_briefing)
        for files in state.get("files", {}).values():
            files["asked"] = []


def _briefing(call: HookCall, chars: int, *, with_queue: bool) -> str:
    fields = {"project": call.project, "fp": ",".join(lasting(call.workspace.fingerprints)) or None, "compile": "true"}
    reply = call.send(
        "GET /v1/briefing/{project}", fields | {"host": call.host} | warnings.checkout_field(call.workspace)
    )
    session = f' (this conversation\'s session is "{call.session}")' if call.session else ""
    opening = _INTRODUCTION.format(project=call.project, session=session)
    closing = "\n".join(_queue(call)) if with_queue else ""
    warnings.add_to(reply, "compiled", call.workspace, call.seconds_left)
    if call.workspace.unjoined_server:
        opening += f"\n{unjoined(call)}"
    if group := reply.get("project_brief"):
        closing = f"{_stored(group, group['id'], _GROUP_CHARS)}\n\n{closing}"
    if reply["found"] is True and reply.get("compiled"):
        preferences = fit(f"## This user's preferences\n\n{reply['compiled']}", _GROUP_CHARS, "query_graph")
        closing = f"{preferences}\n\n{closing}"
    room = chars - size(opening + closing) - 50
    if reply["found"] is True:
        briefing = _stored(reply, reply.get("id") or f"brief-{call.project}", room)
    elif compiled := reply.get("compiled"):
        briefing = fit(f"## Briefing, compiled just now\n\n{compiled}", room, "query_graph")
        with digest.remembering(call) as state:
            state["told"] = state.get("told", {}) | digest.line_checksums(briefing)
    else:
        briefing = "No briefing is stored for this project yet."
    return f"{opening}\n\n{briefing}\n\n{closing}".strip()


def unjoined(call: HookCall) -> str:
    return (
        f"This folder has not joined the Loreboard server {call.workspace.unjoined_server}, so its memory stays on "
        "this machine. Joining shares its prompts and captures with that team, and is the user's choice: "
        "they run `loreboard login` here."
    )


def _stored(briefing: dict[str, Any], node_id: str, room: int) -> str:
    return fit(f"## Briefing ({node_id})\n\n{briefing['body'].strip()}", room, f"The node {node_id}")


def _queue(call: HookCall) -> Iterator[str]:
    fields = {"project": call.project, "scope": "project", "limit": QUEUE_ITEMS, "session": call.session}
    try:
        queue = call.send("GET /v1/queue", fields)
    except LoreError as error:
        call.log(f"gave a briefing without the queue: {error}")
        return
    if items := queue["items"][:QUEUE_ITEMS]:
        yield f"## Open work, most pressing first ({len(items)} of {queue.get('count', len(items))})\n"
    for item in items:
        held = "claimed by you" if item.get("lease_state") else item.get("suggest", "do")
        yield _line(f"- {item['id']} [{held}] — {item['title']}: {item.get('why', '')}")
    if questions := queue.get("questions"):
        count = len(questions) + queue.get("more_questions", 0)
        yield f"\n## Open questions for this user or for anyone ({min(count, QUESTIONS)} of {count})\n"
        yield from (_line(f"- {one['id']} — {one.get('title', '')}") for one in questions[:QUESTIONS])


def _line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LINE_CHARS else f"{text[: _LINE_CHARS - 1]}…"

"""Keep this conversation's task claims alive, and leave those of other conversations alone."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.tools import ToolUse
from loreboard.client.state import State
from loreboard.errors import Conflict, LeaseLost, NotFound

# A lease lasts 45 minutes.
PAUSE_SECONDS = 300
REMEMBERED_CLAIMS = 50
# The session that each `loreboard mcp` process makes up for itself.
PROCESS_SESSION = re.compile("mcp-[0-9a-f]{12}")
_PAGES = 5
_WRAPPINGS = 8
_REPLY_CHARS = 200_000
_GRANTED = re.compile(r"^claimed: ([a-z0-9-]+) is held by .{1,500}?(?: \(session (.{1,200})\))? until \d{4}-", re.M)
_ID = re.compile(r"\b[a-z0-9]{1,40}(?:-[a-z0-9]{1,90}){1,40}")
_SESSION_OPTION = re.compile(r"--session[= ]+[\"']?([^\s\"']{1,200})")


def note(state: State, use: ToolUse, response: object) -> None:
    """Remember a claim that this conversation made, and the session that holds it, if any."""
    claims = state.get("claims", {})
    granted = next(_leases_in(response), None)
    if granted:
        claims[granted[0]] = [granted[1], time.time()]
    else:
        claims |= _asked_for(use, response, claims)
    state["claims"] = dict(list(claims.items())[-REMEMBERED_CLAIMS:])


def _leases_in(response: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield the task and session of a lease that a reply grants. A refusal names a lease too, and yields nothing.

    Only the reply knows the session of the agent's `loreboard mcp`. Hosts wrap its text or its JSON in various ways.
    """
    if depth > _WRAPPINGS:
        return
    if isinstance(response, str):
        text = response[:_REPLY_CHARS]
        with suppress(ValueError, RecursionError):
            yield from _leases_in(json.loads(text), depth + 1)
        yield from ((found[1], found[2] or "") for found in _GRANTED.finditer(text))
    elif isinstance(response, dict):
        lease = response.get("lease")
        if isinstance(lease, dict) and "node_id" in lease:
            yield str(lease["node_id"]), str(lease.get("session") or "")
        else:
            yield from _leases_in(list(response.values()), depth)
    elif isinstance(response, list):
        for part in response:
            yield from _leases_in(part, depth + 1)


def _asked_for(use: ToolUse, response: object, known: State) -> State:
    """Return the claim that a call asked for, for a command, or when the host leaves out the reply."""
    option = _SESSION_OPTION.search(use.command())
    session = str(use.input.get("session") or (option[1] if option else ""))
    if not use.command():
        # It may have been refused, so it must not displace a claim, or pass for another process's.
        is_new = "id" in use.input and str(use.input["id"]) not in known and not PROCESS_SESSION.fullmatch(session)
        return {str(use.input["id"]): [session, time.time()]} if is_new else {}
    printed = response.get("stdout", "") if isinstance(response, dict) else response
    # A command's task is the first id that it prints, since `next --claim` is given none.
    return {node_id: [session, time.time()] for node_id in _ID.findall(str(printed)[:1000].replace("\\n", " "))[:1]}


def renew(call: HookCall) -> None:
    state, now = call.conversation.read(), time.time()
    # Asking a server once a turn costs little, so there only a renewal starts a pause.
    eager = call.target.server and call.name != "PostToolUse"
    paused = 0 <= now - state.get("renewed" if eager else "looked", 0) < PAUSE_SECONDS
    if paused or not call.session or call.out_of_time() or call.is_paused():
        return
    if call.name != "SessionStart":
        call.conversation.update(looked=now)
    own = [item for item in _held(call) if _is_own(call, state, item)]
    for item in own:
        # With the lease's own session. Binding one that has none would make the agent's next `claim` fail.
        session = item.get("lease_session")
        with suppress(Conflict, LeaseLost, NotFound):
            call.send("POST /v1/nodes/{id}/renew", {"id": item["id"], "session": session})
    if own:
        call.conversation.update(renewed=now, looked=now)


def _held(call: HookCall) -> Iterator[dict[str, Any]]:
    """Yield this user's claimed tasks. Reserved ones are skipped: renewing would cut two days to 45 minutes."""
    offset: int | None = 0
    for _ in range(_PAGES):
        page = call.send("GET /v1/queue", {"assignee": "me", "limit": 100, "offset": offset})
        yield from (item for item in page["items"] if item.get("lease_state") == "in_progress")
        offset = page.get("next_offset")
        if not offset:
            return


def _is_own(call: HookCall, state: State, item: dict[str, Any]) -> bool:
    given, claimed_at = state.get("claims", {}).get(item["id"], ("", 0))
    session = item.get("lease_session") or ""
    if session == call.session:
        return True
    if session and session != given:
        return False
    # Conversations may share a session, or have none. The lease then belongs to the one that claimed it last.
    others = (other.get("claims", {}).get(item["id"], ("", 0)) for other in call.conversation.others())
    if any(at > claimed_at and (theirs == session or not session) for theirs, at in others):
        return False
    # One that nobody here claimed belongs to any conversation in its project.
    return bool(claimed_at) or item.get("project") in (None, call.project)

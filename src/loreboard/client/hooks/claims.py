"""Keep this conversation's task claims alive, and leave those of other conversations alone."""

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
_PAGES = 5
_ID = re.compile(r"\b[a-z0-9]{1,40}(?:-[a-z0-9]{1,90}){1,40}")
_SESSION_OPTION = re.compile(r"--session[= ]+[\"']?([^\s\"']{1,200})")


def note(state: State, use: ToolUse, response: object) -> None:
    """Remember a claim that this conversation made, with the session that the agent gave it, if any."""
    option = _SESSION_OPTION.search(use.command())
    session = str(use.input.get("session") or (option[1] if option else ""))
    printed = response.get("stdout", "") if isinstance(response, dict) else response
    # A command's task is the first id that it prints, since `next --claim` is given none.
    ids = [str(use.input["id"])] if "id" in use.input else _ID.findall(str(printed)[:1000].replace("\\n", " "))[:1]
    claimed = state.get("claims", {}) | {node_id: [session, time.time()] for node_id in ids}
    state["claims"] = dict(list(claimed.items())[-REMEMBERED_CLAIMS:])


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
    if session := item.get("lease_session"):
        return session in (call.session, given)
    # A lease with no session belongs to the conversation that claimed it last or, if none did, to any in its project.
    if any(other.get("claims", {}).get(item["id"], ("", 0))[1] > claimed_at for other in call.conversation.others()):
        return False
    return bool(claimed_at) or item.get("project") in (None, call.project)

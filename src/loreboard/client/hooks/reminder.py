"""The capture reminder: PostToolUse counts the work, and Stop asks once to record what was decided or deferred."""

import os
from pathlib import Path
from typing import Any

from loreboard.client.hooks import claims
from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.tools import ToolUse, in_transcript

# Three edits, an edit and a commit, or twelve commands.
SUBSTANTIAL = 12

_REQUEST = """\
Loreboard: this conversation has done substantial work, and none of it is captured in the team's memory. If something \
was decided (with the reason, and what was rejected) or deferred, record each now in a few sentences, with the capture \
tool (project "{project}") or `loreboard add "..."`. Give as its paths the files or folders that each governs. \
If nothing is worth keeping, \
just finish. This is asked once."""


def note_tool(call: HookCall, use: ToolUse) -> None:
    if not call.session:
        return
    with call.conversation.edit() as state:
        state["effort"] = state.get("effort", 0) + use.effort()
        state["captured"] = state.get("captured") or use.captures()
        if use.claims():
            claims.note(state, use, call.event.get("tool_response"))


def ask_once(call: HookCall) -> dict[str, Any] | None:
    turned_off = os.environ.get("LOREBOARD_CAPTURE_REMINDER", "").strip().lower() in ("0", "false", "no", "off")
    state = call.conversation.read()
    if turned_off or call.event.get("stop_hook_active") or not call.session:
        return None
    if state.get("asked") or state.get("captured"):
        return None
    # The transcript also shows calls that raised no event, such as those to a server that is not named loreboard.
    uses = in_transcript(Path(call.text("transcript_path")))
    if any(use.captures() for use in uses):
        call.conversation.update(captured=True)
        return None
    if max(state.get("effort", 0), sum(use.effort() for use in uses)) < SUBSTANTIAL:
        return None
    # The reminder comes only once, so keep it until the graph can be reached.
    if "items" not in call.send("GET /v1/queue", {"project": call.project, "limit": 1}):
        return None
    # Saved first: if that fails nothing is asked, where the other order would ask at every stop.
    with call.conversation.edit() as state:
        asked, state["asked"] = state.get("asked"), True
    return None if asked else {"decision": "block", "reason": _REQUEST.format(project=call.project)}

"""The capture reminder: PostToolUse counts the work, and Stop asks to record what was decided or deferred."""

import os
from pathlib import Path

from loreboard.client.hooks import claims
from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.tools import ToolUse, in_transcript
from loreboard.client.hosts import DEFAULT_HOST
from loreboard.client.state import State

# Three edits, an edit and a commit, or twelve commands.
SUBSTANTIAL = 12
# After a capture or a reminder. Finishing the same piece of work must not bring another.
SUBSTANTIAL_AGAIN = 36

_OPENING = "Loreboard: this conversation has done substantial work"
_REQUEST = """\
{opening} that is not captured in the team's memory. If something \
was decided (with the reason, and what was rejected) or deferred, record each now in a few sentences, with the capture \
tool (project "{project}") or `loreboard add "..."`. Give as its paths the files or folders that each governs. \
If nothing is worth keeping, just finish."""


def is_request(prompt: str) -> bool:
    """Return whether a prompt is the reminder, which some hosts send on as the user's."""
    return prompt.lstrip().startswith(_OPENING)


def note_tool(call: HookCall, use: ToolUse) -> None:
    if not call.session:
        return
    with call.conversation.edit() as state:
        if use.captures():
            state.update(effort=0, captured=True)
        else:
            state["effort"] = state.get("effort", 0) + use.effort()
        if use.claims():
            claims.note(state, use, call.event.get("tool_response"))


def ask_if_due(call: HookCall) -> str:
    turned_off = os.environ.get("LOREBOARD_CAPTURE_REMINDER", "").strip().lower() in ("0", "false", "no", "off")
    if turned_off or call.event.get("stop_hook_active") or not call.session:
        return ""
    before = call.conversation.read()
    if not _is_due(call, before):
        return ""
    # Keep the reminder until the graph can be reached.
    if "items" not in call.send("GET /v1/queue", {"project": call.project, "limit": 1}):
        return ""
    # Saved first: if that fails nothing is asked, where the other order would ask at every stop.
    with call.conversation.edit() as state:
        if state.get("asked") != before.get("asked"):
            return ""
        state.update(effort=0, asked=state.get("asked", 0) + 1)
    return _REQUEST.format(opening=_OPENING, project=call.project)


def _is_due(call: HookCall, state: State) -> bool:
    """Return whether enough work has followed the last capture or reminder."""
    effort, is_first = int(state.get("effort", 0)), not (state.get("asked") or state.get("captured"))
    if not is_first and effort < SUBSTANTIAL_AGAIN:
        return False
    # Claude Code's transcript also shows calls that raised no event, such as those to a server of another name.
    uses = in_transcript(Path(call.text("transcript_path"))) if call.host == DEFAULT_HOST else []
    captures = [at for at, use in enumerate(uses) if use.captures() and (is_first or not use.raises_event())]
    if captures:
        effort = min(effort, sum(use.effort() for use in uses[captures[-1] :]))
        call.conversation.update(captured=True)
        return effort >= SUBSTANTIAL_AGAIN
    return not is_first or max(effort, sum(use.effort() for use in uses)) >= SUBSTANTIAL

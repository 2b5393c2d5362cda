"""PostToolUse: tell the agent what governs a file that it has just read or edited, once a conversation."""

from typing import Any

from loreboard import limits
from loreboard.client.code import cache
from loreboard.client.hooks import digest
from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.tools import ToolUse

REMEMBERED_FILES = 300


def for_tool(call: HookCall, use: ToolUse) -> dict[str, Any] | None:
    path = call.workspace.relative(use.file()) if use.file() else None
    # With no session, nothing could be remembered, and every call would repeat the same lines.
    if not path or len(path) > limits.PATH_CHARS or not call.session:
        return None
    with digest.remembering(call) as state:
        files = call.files_in(state)
        files["opened"] = [*(one for one in files.get("opened", []) if one != path), path][-digest.RECENT_FILES :]
    if path in files.get("asked", []) or call.is_paused():
        return None
    answer = digest.tell(call, {"files": cache.names_of(call.workspace, path), "leads": state.get("leads", {})})
    with digest.remembering(call) as state:
        files = call.files_in(state)
        files["asked"] = [*files.get("asked", []), path][-REMEMBERED_FILES:]
    return answer

"""PostToolUse: tell the agent what governs the files that it has just read or edited, once a conversation."""

from loreboard import limits
from loreboard.client.code import cache
from loreboard.client.hooks import digest
from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.tools import ToolUse
from loreboard.errors import LoreError

REMEMBERED_FILES = 300
# Of one call, such as a patch. The rest are asked about when they are next opened.
FILES_PER_CALL = 5


def for_tool(call: HookCall, use: ToolUse) -> str:
    named = use.named_files() or use.printed_files(call.folder)
    paths = [path for path in map(call.workspace.relative, named) if path and len(path) <= limits.PATH_CHARS]
    # With no session, nothing could be remembered, and every call would repeat the same lines.
    if not paths or not call.session:
        return ""
    with digest.remembering(call) as state:
        files = call.files_in(state)
        earlier = [one for one in files.get("opened", []) if one not in paths]
        files["opened"] = [*earlier, *paths][-digest.RECENT_FILES :]
    new = [path for path in dict.fromkeys(paths) if path not in files.get("asked", [])]
    if not new or call.is_paused():
        return ""
    told = [_tell(call, new[0])]
    # What is in hand counts as told, so it must be given even if a later request fails.
    try:
        for path in new[1:FILES_PER_CALL]:
            if not call.out_of_time():
                told.append(_tell(call, path))
    except LoreError as error:
        call.log(f"left out some files: {error}")
    return digest.fit("\n".join(filter(None, told)), digest.CONTEXT_CHARS, "query_graph")


def _tell(call: HookCall, path: str) -> str:
    leads = call.memory.read().get("leads", {})
    text = digest.tell(call, {"files": cache.names_of(call.workspace, path), "leads": leads})
    with digest.remembering(call) as state:
        files = call.files_in(state)
        files["asked"] = [*files.get("asked", []), path][-REMEMBERED_FILES:]
    return text

"""PostToolUse: remember the files that a conversation edits, and give them to a capture that has no paths."""

import time

from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.digest import remembering
from loreboard.client.hooks.tools import CaptureResult, ToolUse
from loreboard.errors import NotFound
from loreboard.model.code_paths import PATHS

# After this long, an edit is no longer what a capture is about.
RECENT_SECONDS = 30 * 60
REMEMBERED_EDITS = 50


def note_work(call: HookCall, use: ToolUse) -> None:
    """Add an edit to the current piece of work. After a commit or a capture, it starts the next piece."""
    paths = list(filter(None, map(call.workspace.relative, use.named_files() if use.edits() else ())))
    if not (call.session and (paths or use.commits())):
        return
    # A parent often captures what its subagent did.
    for memory in dict.fromkeys([call.conversation, call.memory]):
        with memory.edit() as state:
            files = call.files_in(state)
            if paths:
                edits = {} if files.pop("edits_ended", None) else files.get("edits", {})
                earlier = [(path, at) for path, at in edits.items() if path not in paths]
                files["edits"] = dict([*earlier, *((path, time.time()) for path in paths)][-REMEMBERED_EDITS:])
            else:
                files.setdefault("edits_ended", "commit")


def link_files(call: HookCall, use: ToolUse) -> str:
    """Set the paths of what this call captured, and tell the agent, who can put them right."""
    results = use.captured(call.event.get("tool_response"))
    if not results:
        return ""
    files, lines = call.files_in(call.memory.read() if call.session else {}), []
    edited = [path for path, at in files.get("edits", {}).items() if time.time() - at < RECENT_SECONDS]
    is_first = files.get("edits_ended") != "capture"
    for result in results:
        node_type, paths, source = _choose(call, result, edited, is_first=is_first)
        if paths and _link(call, result.id, paths):
            lines.append(f"Loreboard linked {result.id} to {', '.join(paths)}, which {source}.")
        # A to-do on the side leaves the work to the statement that follows it.
        is_first &= node_type in ("task", "issue", "question")
    if call.session and not is_first:
        with remembering(call) as state:
            call.files_in(state)["edits_ended"] = "capture"
    advice = "An agent that opens a linked file is told it. confirm_node with other paths, or [], changes that."
    return "\n".join([*lines, advice]) if lines else ""


def _link(call: HookCall, node_id: str, paths: list[str]) -> bool:
    """Set a node's paths, and sketch those files, so that the edits which led to it never count as a rewrite."""
    from loreboard.client.code.drift import record_sketches

    try:
        written = call.send("POST /v1/nodes/{id}/confirm", {"id": node_id, "paths": paths})
    except NotFound:
        # The server keeps no paths.
        return False
    record_sketches(call.channel, call.workspace, written)
    return True


def _choose(call: HookCall, result: CaptureResult, edited: list[str], *, is_first: bool) -> tuple[str, list[str], str]:
    """Return a captured node's type, the paths to give it, and where they come from."""
    from loreboard.client.code.paths import Files
    from loreboard.model.nodefile import body_of

    node = call.send("GET /v1/nodes/{id}", {"id": result.id})
    header, text = node["frontmatter"], body_of(node["raw"])
    if header.get(PATHS) or header.get("project", call.project) != call.project:
        return header["type"], [], ""
    files = Files(call.workspace, call.seconds_left() / 2)
    # A repeat's body may be a long record, and what was true before this work is not about it.
    named = files.named_in(result.text if result.is_repeat else text)
    if named or result.is_repeat or header.get("only_for"):
        return header["type"], named, "its text names"
    return header["type"], files.edited_for(text, header["type"], edited, is_first=is_first), "this conversation edited"

"""Tell the digest of a prompt or a file, without what this conversation was already told, and cut to fit the host."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from loreboard.client.code import warnings
from loreboard.client.hooks import reminder
from loreboard.client.hooks.call import HookCall
from loreboard.client.state import State, checksum
from loreboard.errors import some
from loreboard.model.drift import without_figure

# Claude Code moves anything over 10,000 to a file, and shows the model only its start.
CONTEXT_CHARS = 9500
PROMPT_CHARS = 16_000
REMEMBERED_NODES = 1000
_WITHDRAWN_LINES = 10
# How many of the files opened last inform a prompt.
RECENT_FILES = 3

_COMMAND = re.compile(r"\s*/[\w:.-]*(\s|$)")
_HOST_TAGS = (
    "task-notification|system-reminder|local-command-[a-z]+|command-(?:name|message|args)|bash-(?:input|stdout|stderr)"
)
_HOST_MESSAGE, _HOST_MESSAGE_END = re.compile(rf"\s*<(?:{_HOST_TAGS})[ >]"), re.compile(rf"</(?:{_HOST_TAGS})>")
_SMALL_TALK = frozenset(
    "a again ahead all and carry continue cool do done fine go going good great hello hi it keep lgtm looks lot nice "
    "no now ok okay on perfect please proceed right sounds sure thank thanks that thx yeah yep yes you".split()
)
_NODE = re.compile(r"- \*\*([a-z0-9][a-z0-9-]*) — ")
# Why a node was picked depends on the prompt, and is no change to the node.
_PICKED = re.compile(r", (?:matched on content only|pinned by [a-z0-9-]+)| — cross-project")
_CORRECTIONS = "\n\nStanding corrections:\n"
_SUPERSEDED = "⚠ SUPERSEDED"
# Remembered in place of a line's checksum, once the conversation knows that the node no longer holds.
_WITHDRAWN = "-"

_MAX_NAMED = 8
_NOTE_CHARS = 900
# Where a node may start, from the surest: a heading, a list item, a paragraph, a line; and failing those, a word.
_BOUNDARIES = (r"\n(?=#{1,6} )", r"\n(?=[-*+] |\d{1,9}[.)] )", r"\n\n", r"\n", r" ")
_ENTRY = re.compile(r"^(?:#{1,6} +|[-*+] +(?=\*\*))\**([^\n—*]{1,80})", re.MULTILINE)


def for_prompt(call: HookCall) -> str:
    prompt = call.text("prompt")
    if _HOST_MESSAGE.match(prompt):
        # What follows the host's last block, if anything, is the user's.
        prompt = _HOST_MESSAGE_END.split(prompt)[-1] if _HOST_MESSAGE_END.search(prompt) else ""
    if len(prompt) > PROMPT_CHARS:
        # Keep both ends: the question comes before or after the pasted text.
        prompt = f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
    if (
        _COMMAND.match(prompt)
        or reminder.is_request(prompt)
        or _SMALL_TALK.issuperset(re.findall(r"\w+", prompt.lower()))
    ):
        return ""
    recent = call.files_in(call.memory.read()).get("opened", []) if call.session else []
    return tell(call, {"query": prompt.encode(errors="replace").decode(), "files": recent})


def tell(call: HookCall, subject: dict[str, Any]) -> str:
    """Ask for a pushed digest, and return what is new in it."""
    told = call.memory.read().get("told", {})
    known = [key for key, mark in told.items() if not mark.startswith(_WITHDRAWN) and not key.startswith(">")]
    fields = {"query": "", **subject, "project": call.project, "scope": "project", "pushed": True, "known": known}
    reply = call.send("POST /v1/digest", fields | {"host": call.host} | warnings.checkout_field(call.workspace))
    warnings.add_to(reply, "text", call.workspace, call.seconds_left)
    # Tools run side by side, so what is new is judged under the lock.
    with remembering(call) as state:
        told = state.get("told", {})
        text = _without_repeats(reply["text"], told) if reply["found"] is True else ""
        text = fit(text, CONTEXT_CHARS - 300 * _WITHDRAWN_LINES, "query_graph")
        news = line_checksums(text)
        withdrawn = reply.get("withdrawn", {}).items()
        gone = [(one, why) for one, why in withdrawn if one not in news and told.get(one) != _WITHDRAWN][
            :_WITHDRAWN_LINES
        ]
        state["told"] = told | news | {node_id: _WITHDRAWN for node_id, _ in gone}
        state["leads"] = reply.get("leads", {})
    notes = "\n".join(f"⚠ {node_id}, shown earlier, has since been {why}. It no longer holds." for node_id, why in gone)
    return f"{text}\n\n{notes}".strip()


def line_checksums(text: str) -> dict[str, str]:
    """Return a checksum of each node's line in a digest, by id, and a key for its standing corrections."""
    body, _, guidance = text.partition(_CORRECTIONS)
    found = {node[1]: _line_sum(line) for line in body.split("\n") if (node := _NODE.match(line))}
    return found | ({f">{checksum(guidance)}": ""} if guidance else {})


@contextmanager
def remembering(call: HookCall) -> Iterator[State]:
    """Yield what this agent has been told, to change. With no session or a read-only home, the changes are lost."""
    with ExitStack() as stack:
        state: State = {}
        if call.session:
            with suppress(OSError):
                state = stack.enter_context(call.memory.edit())
        yield state
        state["told"] = dict(list(state.get("told", {}).items())[-REMEMBERED_NODES:])


def _line_sum(line: str) -> str:
    return _WITHDRAWN if _SUPERSEDED in line else checksum(_PICKED.sub("", without_figure(line)))


def _without_repeats(text: str, told: dict[str, str]) -> str:
    repeats = line_checksums(text).items() & told.items()
    if repeats and len(repeats) == len(line_checksums(text)):
        return ""
    body, _, guidance = text.partition(_CORRECTIONS)
    nodes = ((line, _NODE.match(line)) for line in body.split("\n"))
    lines = [line for line, node in nodes if not node or (node[1], _line_sum(line)) not in repeats]
    return "\n".join(lines) + (_CORRECTIONS + guidance if guidance and f">{checksum(guidance)}" not in told else "")


def size(text: str) -> int:
    """Return a text's length as the host counts it: in UTF-16 units, so an emoji is two."""
    return len(text.encode("utf-16-le", "replace")) // 2


def fit(text: str, room: int, source: str) -> str:
    """Cut a text to `room`, between nodes if possible, and say what is left out and that `source` has it all."""
    if size(text) <= room:
        return text
    head = text.encode("utf-16-le", "replace")[: 2 * max(room - _NOTE_CHARS, 0)].decode("utf-16-le", "ignore")
    ends = (max((found.start() for found in re.finditer(kind, head)), default=0) for kind in _BOUNDARIES)
    # A boundary near the start, such as under the only heading, would throw away most of what fits.
    end = next((end for end in ends if end > len(head) // 4), len(head))
    names = [name.strip() for name in _ENTRY.findall(text, end)]
    listed = f": {some(names, _MAX_NAMED)}" if names else ""
    return f"{text[:end].rstrip()}\n\n[{len(text) - end:,} characters are left out{listed}. {source} has all of it.]"

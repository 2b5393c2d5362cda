"""UserPromptSubmit: the prompt's digest, without what this conversation was already told, and cut to fit the host."""

import re
from typing import Any

from loreboard.client.hooks.call import HookCall
from loreboard.client.state import checksum
from loreboard.errors import some

# The host moves anything over 10,000 to a file, and shows the model only its start.
CONTEXT_CHARS = 9500
PROMPT_CHARS = 16_000
REMEMBERED_NODES = 1000
_WITHDRAWN_LINES = 10

_COMMAND = re.compile(r"\s*/[\w:.-]*(\s|$)")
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


def for_prompt(call: HookCall) -> dict[str, Any] | None:
    prompt = call.text("prompt")
    if len(prompt) > PROMPT_CHARS:
        # Keep both ends: the question comes before or after the pasted text.
        prompt = f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
    if _COMMAND.match(prompt) or _SMALL_TALK.issuperset(re.findall(r"\w+", prompt.lower())):
        return None
    told = call.conversation.read().get("told", {})
    known = [key for key, mark in told.items() if not mark.startswith(_WITHDRAWN) and not key.startswith(">")]
    query = prompt.encode(errors="replace").decode()
    fields = {"query": query, "project": call.project, "scope": "project", "pushed": True, "known": known}
    reply = call.send("POST /v1/digest", fields)
    text = _without_repeats(reply["text"], told) if reply["found"] is True else ""
    text = fit(text, CONTEXT_CHARS - 300 * _WITHDRAWN_LINES, "query_graph")
    news = line_checksums(text)
    gone = [item for item in reply.get("withdrawn", {}).items() if item[0] not in news][:_WITHDRAWN_LINES]
    notes = "\n".join(f"⚠ {node_id}, shown earlier, has since been {why}. It no longer holds." for node_id, why in gone)
    if news or gone:
        remember(call, told | news | {node_id: _WITHDRAWN for node_id, _ in gone})
    return call.context(f"{text}\n\n{notes}".strip())


def line_checksums(text: str) -> dict[str, str]:
    """Return a checksum of each node's line in a digest, by id, and a key for its standing corrections."""
    body, _, guidance = text.partition(_CORRECTIONS)
    found = {node[1]: _line_sum(line) for line in body.split("\n") if (node := _NODE.match(line))}
    return found | ({f">{checksum(guidance)}": ""} if guidance else {})


def remember(call: HookCall, told: dict[str, str]) -> None:
    if call.session:
        call.conversation.update(told=dict(list(told.items())[-REMEMBERED_NODES:]))


def _line_sum(line: str) -> str:
    return _WITHDRAWN if _SUPERSEDED in line else checksum(_PICKED.sub("", line))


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

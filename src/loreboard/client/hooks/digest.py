"""UserPromptSubmit: the prompt's digest, less what this conversation has been told."""

import re
from typing import Any

from loreboard.client.hooks.call import Call
from loreboard.client.hooks.state import checksum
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


def for_prompt(call: Call) -> dict[str, Any] | None:
    prompt = call.text("prompt")
    if len(prompt) > PROMPT_CHARS:
        # What is asked stands before or after what was pasted.
        prompt = f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
    if _COMMAND.match(prompt) or _SMALL_TALK.issuperset(re.findall(r"\w+", prompt.lower())):
        return None
    told = call.conversation.read().get("told", {})
    known = [key for key, mark in told.items() if not mark.startswith(_WITHDRAWN) and not key.startswith(">")]
    query = prompt.encode(errors="replace").decode()
    reply = call.send("POST /v1/digest", {"query": query, "project": call.project, "known": known})
    text = _unheard(reply["text"], told) if reply["found"] is True else ""
    text = fit(text, CONTEXT_CHARS - 300 * _WITHDRAWN_LINES, "query_graph")
    news = marks(text)
    gone = [item for item in reply.get("withdrawn", {}).items() if item[0] not in news][:_WITHDRAWN_LINES]
    notes = "\n".join(f"⚠ {node_id}, shown earlier, has since been {why}. It no longer holds." for node_id, why in gone)
    if news or gone:
        remember(call, told | news | {node_id: _WITHDRAWN for node_id, _ in gone})
    return call.context(f"{text}\n\n{notes}".strip())


def marks(text: str) -> dict[str, str]:
    """Return, for each node in a digest, a mark that changes when its line does. Its guidance counts as one."""
    body, _, guidance = text.partition(_CORRECTIONS)
    found = {node[1]: _mark(line) for line in body.split("\n") if (node := _NODE.match(line))}
    return found | ({f">{checksum(guidance)}": ""} if guidance else {})


def remember(call: Call, told: dict[str, str]) -> None:
    if call.session:
        call.conversation.update(told=dict(list(told.items())[-REMEMBERED_NODES:]))


def _mark(line: str) -> str:
    return _WITHDRAWN if _SUPERSEDED in line else checksum(_PICKED.sub("", line))


def _unheard(text: str, told: dict[str, str]) -> str:
    heard = marks(text).items() & told.items()
    if heard and len(heard) == len(marks(text)):
        return ""
    body, _, guidance = text.partition(_CORRECTIONS)
    lines = [
        line for line in body.split("\n") if not (node := _NODE.match(line)) or (node[1], _mark(line)) not in heard
    ]
    return "\n".join(lines) + (_CORRECTIONS + guidance if guidance and f">{checksum(guidance)}" not in told else "")


_MAX_NAMED = 8
_NOTE_CHARS = 900
# Where a node may start, from the surest: a heading, a list item, a paragraph, a line; and failing those, a word.
_BOUNDARIES = (r"\n(?=#{1,6} )", r"\n(?=[-*+] |\d{1,9}[.)] )", r"\n\n", r"\n", r" ")
_ENTRY = re.compile(r"^(?:#{1,6} +|[-*+] +(?=\*\*))\**([^\n—*]{1,80})", re.MULTILINE)


def size(text: str) -> int:
    """The host counts UTF-16 units, so an emoji is two."""
    return len(text.encode("utf-16-le", "replace")) // 2


def fit(text: str, room: int, source: str) -> str:
    """`source` is the node that holds the whole text."""
    if size(text) <= room:
        return text
    head = text.encode("utf-16-le", "replace")[: 2 * max(room - _NOTE_CHARS, 0)].decode("utf-16-le", "ignore")
    ends = (max((found.start() for found in re.finditer(kind, head)), default=0) for kind in _BOUNDARIES)
    # A boundary near the start, such as under the only heading, would throw away most of what fits.
    end = next((end for end in ends if end > len(head) // 4), len(head))
    names = [name.strip() for name in _ENTRY.findall(text, end)]
    listed = f": {some(names, _MAX_NAMED)}" if names else ""
    return f"{text[:end].rstrip()}\n\n[{len(text) - end:,} characters are left out{listed}. {source} has all of it.]"

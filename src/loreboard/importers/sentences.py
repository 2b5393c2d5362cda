"""Split plain text into sentences, and fit sentences or the items of a list into a summary."""

import re
from collections.abc import Iterable

# Leaves room in a node's summary for a warning about the record's status.
MAX_CHARS = 460
# Leaves room for a short title.
MAX_PASSAGE_CHARS = 420

_END = re.compile(r"(?:[.!?][\"'”’)]?(?= [^\s,;:)=])|[。！？])")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|etc|cf|incl|approx|viz|resp)|(?:^|: )\w{1,2}|\.\.| )[.!?]$", re.I)
# Words in brackets, but not a condition in code or an exception.
_BRACKETS = re.compile(
    r"(?<! is)(?<! are) \((?!except|exclud|unless|only|not |never|but |if )[^()=&|<>!]{12,}\)(?! ?[{:])"
)
# A reason that ends its sentence. One that a verb follows is only an interruption.
_REASON = re.compile(
    r"(?<=.{40})(?:,? because|, (?:since|so(?! long| far)|as this|which (?:means|allows|makes))|,? so that) "
    r"(?!.*, (?:is|was|are|were|but|unless) ).*"
)
_PURPOSE = re.compile(r"(?:^|(?<=: ))(?:In order to|To) [^,]{10,200}, we ")
_CLAUSE_END = re.compile(r"[,;:](?= )| [—–(]")
_MIN_ITEM_CHARS = 105
_MIN_CUT_CHARS = 140


def split(text: str) -> list[str]:
    """Split plain text into sentences, but not inside brackets."""
    found, start = [], 0
    for end in _END.finditer(text):
        sentence = text[start : end.end()].strip()
        if not _ABBREVIATION.search(sentence[-12:]) and sentence.count("(") <= sentence.count(")"):
            found.append(sentence)
            start = end.end()
    return [*found, text[start:].strip()] if text[start:].strip() else found


def is_open(sentence: str) -> bool:
    return not sentence.rstrip("\"'”’)").endswith((*".!?。！？…",))


def has_room(text: str, sentence: str, room: int = MAX_CHARS) -> bool:
    """Return whether a summary can take another sentence, or enough of a long one."""
    return len(text) + min(len(sentence), _MIN_CUT_CHARS) < room and not sentence.endswith((":", "："))


def joined(sentences: Iterable[str], room: int = MAX_CHARS) -> str:
    """Return as many sentences as fit a summary. One that is too long is shortened."""
    text = ""
    for sentence in sentences:
        if text and not has_room(text, sentence, room):
            break
        start = f"{closed(text)} " if text else ""
        text = start + _shortened(sentence, min(room - len(start), MAX_PASSAGE_CHARS))
    return text.rstrip(":：").removesuffix(", because")


def listed(lead: str, items: Iterable[str]) -> str:
    """Return one sentence of a lead-in and its items, which share the room. It ends in … if some are left out."""
    items = [item.rstrip(".,;:。；：") for item in items if item]
    if not items:
        return lead
    start = f"{_shortened(lead, MAX_PASSAGE_CHARS // 2)} " if lead else ""
    room = MAX_PASSAGE_CHARS - len(start) - len("; …")
    count = len(items)
    while count > 1 and sum(min(len(item), _MIN_ITEM_CHARS) + 2 for item in items[:count]) > room:
        count -= 1
    kept = items[:count]
    # Short items go first, and leave what they do not need to the long ones.
    for left, index in zip(range(count, 0, -1), sorted(range(count), key=lambda at: len(items[at])), strict=True):
        kept[index] = _shortened(items[index], room // left - 2).rstrip(".")
        room -= len(kept[index]) + 2
    return start + "; ".join(kept) + ("; …" if items[count:] else "" if kept[-1].endswith((*"…?!",)) else ".")


def _shortened(sentence: str, room: int) -> str:
    """Fit a sentence into the room. It loses its brackets, then its reasons, and then its last words."""
    if len(sentence) > room:
        sentence = _BRACKETS.sub("", sentence)
    if len(sentence) > room and "; " not in sentence:
        sentence = _PURPOSE.sub("We ", _REASON.sub("…", sentence))
    if len(sentence) <= room:
        return sentence
    # The end of a clause is the best place to cut. A text without spaces, such as Chinese, is cut anywhere.
    ends = [found.start() for found in _CLAUSE_END.finditer(sentence, room * 3 // 5, room)]
    return sentence[: ends[-1] if ends else max(sentence.rfind(" ", 0, room), room - 30)].rstrip(" …") + "…"


def closed(text: str) -> str:
    return text.rstrip(":：") + "." if is_open(text) else text

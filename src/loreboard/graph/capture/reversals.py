"""Find the node ids that a text says it supersedes."""

import re
from itertools import chain

from loreboard.graph.capture.wording import sentences, spelled_out

_BARE_ID = r"(?<![a-z0-9])[a-z0-9]++(?:-[a-z0-9]++)++"
_ID = rf"[`\"'\[(*]{{0,3}}{_BARE_ID}[`\"'\])*]{{0,3}}"
_NOUN = r"(?:(?:the|our|my) )?(?:(?:old|earlier|previous) )?(?:(?:decision|rule|norm|note|node|preference) (?:in )?)?"
_IDS = rf"(?P<ids>{_NOUN}{_ID}(?:(?:,| and|, and) {_NOUN}{_ID}){{0,7}})(?![\w-]|'s)"
_STEM = r"(?:super[sc]ed|replac|revers|overrul|overrid|obsolet)"
_THIS = r"(?:this|the new)(?: (?:one|decision|rule|norm|note|change|choice|policy|preference))?"
_ADVERBS = r"(?:(?:now|also|hereby|therefore|thus|fully|officially) )*"
_CLAUSE = r"(?:^|[,;:(—–] ?| - )"
# Each has the captured text, or its authors, as the subject. So "X supersedes Y" and "replace X" match none.
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?:{_CLAUSE}(?:(?:and|so) )?(?:(?:{_THIS}|it|that|which) )?| (?:and|so) (?:{_THIS} |it )?| which )"
        rf"{_ADVERBS}(?:{_STEM}es|overturns|reverts|reversal of):? {_IDS}",
        rf"{_CLAUSE}{_ADVERBS}(?:{_STEM}ing|overturning) {_IDS}(?=$|[.,;:)!]| because)",
        rf"\b(?:we|i) (?:(?:have |had )?{_ADVERBS}{_STEM}ed|(?:are |am ){_ADVERBS}{_STEM}ing|{_ADVERBS}{_STEM}e"
        rf"|decided to {_STEM}e) {_IDS}",
        rf"{_CLAUSE}{_IDS} (?:is|are) {_ADVERBS}{_STEM}ed(?: by {_THIS})?(?=$|[.,;:)!])",
    )
]
_UNSURE = re.compile(
    r"\b(?:if|unless|whether|maybe|perhaps|probably|might|one day|some ?day|eventually|later"
    r"|next (?:week|month|quarter|year|sprint)|propos\w+|suggest\w*|consider\w*|doubt|think)\b"
)
# What follows the id limits the reversal, so the rest of that node still holds.
_IN_PART = re.compile(r"\W*(?:in part|part(?:ial)?ly|only|except|but only|(?:for|in|on) [^,;.]*\bonly)\b")
_ADR = re.compile(r"(?<![\w/-])adr[-_ #]{0,2}0*(\d{1,6})(?!\w|[.-]\w)", re.IGNORECASE)
_REVERSING = re.compile(rf"\b(?:{_STEM}|overturn|revert|no longer)", re.IGNORECASE)
# Before a bare "we replace", these make it a plan or a question.
_UNSURE_LEAD = re.compile(r"\b(?:when|once|until|before|should|shall|can|could|would|do)\b[^;:]*$")
_NOT_A_STATEMENT = re.compile(r"\W*(?:todo|fixme|task|question|idea|proposal|draft|bug)\b\W*[:(\]]|\W*todo\b")
_QUOTED = re.compile(r'["“][^"“” ]*+ [^"“”]*+["”]')
_TRAILER = re.compile(rf"(?<![.?!\s])[ \r]*+\n(?={_STEM}es:)", re.IGNORECASE)
_CONTEXT_CHARS = 200


def with_adr_ids(text: str, project: str) -> str:
    """Return a text with each "ADR 12" spelled as the id that importing the project's ADRs gives it."""
    return _ADR.sub(lambda found: f"dec-{project}-adr-{found[1]}", text) if project else text


def doubted_ids(text: str) -> list[str]:
    """Return what is spelled like an id in a sentence that speaks of replacing, whether or not it declares that."""
    doubting = filter(_REVERSING.search, sentences(text.lower()))
    return list(dict.fromkeys(chain.from_iterable(re.findall(_BARE_ID, sentence) for sentence in doubting)))


def reversed_ids(text: str) -> list[str]:
    """Return what is spelled like an id and is declared replaced. A question, a plan or a denial declares nothing."""
    # A line such as "Supersedes: dec-x" is a sentence, though the line before it has no full stop.
    lowered = spelled_out(_TRAILER.sub(". ", text)).lower()
    if _NOT_A_STATEMENT.match(lowered):
        return []
    statements = [one for one in sentences(_QUOTED.sub("…", lowered)) if not one.endswith("?")]
    matches = (said for sentence in statements for form in _FORMS for said in form.finditer(sentence))
    declared = (re.findall(_BARE_ID, said["ids"]) for said in matches if _is_declared(said))
    return list(dict.fromkeys(chain.from_iterable(declared)))


def _is_declared(said: re.Match[str]) -> bool:
    lead, rest = said.string[: said.start()][-_CONTEXT_CHARS:], said.string[said.end() :][:_CONTEXT_CHARS]
    if _IN_PART.match(rest):
        return False
    words = lead.split()
    # With an id for its subject, it is a report about other nodes.
    if any(re.fullmatch(_ID, word) for word in words[:1] + words[-1:]) and not re.search(r"this|\b(?:we|i) ", said[0]):
        return False
    if re.match(rf"(?:we|i) {_ADVERBS}{_STEM}e\b", said[0]) and _UNSURE_LEAD.search(lead):
        return False
    return not _UNSURE.search(f"{lead.rpartition(';')[2]} {re.split('[;:]| because | since ', rest)[0]}")

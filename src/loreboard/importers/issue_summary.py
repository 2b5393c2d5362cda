"""Find the sentences that state an issue's problem, past the checklists and versions of an issue form."""

import re

from loreboard.importers.markdown import blocks, without_comments
from loreboard.importers.paragraphs import paragraphs
from loreboard.importers.sentences import joined

_BODY_CHARS = 20_000
_SECTION_CHARS = 1200
# A form's field is a heading, and an older template's a line in bold. Code is matched so that it is passed over.
_FIELD = re.compile(r"^(?:```.*?(?:^```|\Z)|#{1,6} +([^\n]+)|\*\*([^\n*]{1,100})\*\*:? *$)", re.MULTILINE | re.DOTALL)
_ASIDE = re.compile(
    r"version|environment|contact|check ?list|before you|prerequisite|preflight|existing|terms|conduct|platform|browser"
    r"|operating system|\bos\b|\blogs?\b|screenshot|system info|alternative|workaround|willing|affected|severity",
    re.IGNORECASE,
)
_PROBLEM = re.compile(
    r"what happened|descri|summary|problem|\bbug\b|actual|current behavio|wrong|\bissue\b|request|overview|\bwhat\W*$",
    re.IGNORECASE,
)
_NOT_TEXT = re.compile(r"\[[ xX]\] |\|")
_FILLER = re.compile(
    r"(?:no response|n/?a|none|yes|no|tbd|(?:hi|hello|hey)(?: \w+)?|(?:\w+:? )?v?\d+\.\d\S*|https?://\S+)\W*$"
    r"|a clear and concise description|thanks? ",
    re.IGNORECASE,
)


def issue_summary(body: str) -> str:
    """Return the first sentences of the field that describes the problem, or "" if there are none."""
    text = without_comments(body[:_BODY_CHARS]).replace("\r\n", "\n")
    fields = [found for found in _FIELD.finditer(text) if found.lastindex]
    names = ["", *(found[1] or found[2] for found in fields)]
    starts = [0, *(found.end() for found in fields)]
    ends = [*(found.start() for found in fields), len(text)]
    sections = [(name, text[start:end]) for name, start, end in zip(names, starts, ends, strict=True)]
    wanted = [section for section in sections if section[1].strip() and not _ASIDE.search(section[0])]
    wanted.sort(key=lambda section: bool(section[0]) and not _PROBLEM.search(section[0]))
    return next(filter(None, (_opening(section[:_SECTION_CHARS]) for _, section in wanted)), "")


def _opening(text: str) -> str:
    prose = [block for block in blocks(text)[0] if not block.level and not _NOT_TEXT.match(block.text)]
    for _, sentences in paragraphs(prose, text.split("\n")):
        if summary := joined(sentence for sentence in sentences if not _FILLER.match(sentence)):
            return summary
    return ""

"""Turn a revert that states its reason into a note: what was tried, and why it was undone."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from loreboard.importers.header import FIELD_BYTES
from loreboard.importers.markdown import without_comments
from loreboard.importers.record import Record
from loreboard.model.code_paths import PATHS, header_value, is_glob, path_fault
from loreboard.model.header import clip, one_line

KIND = "revert"
_KEY_CHARS = 12
_MESSAGE_CHARS = 6000
_SUMMARY_CHARS = 300
_REASON_WORDS = 4
# With no word that names a cause, a shorter message only says what was undone.
_EXPLANATION_WORDS = 40
# A shorter line, such as a closing bracket, is in every file.
_LINE_CHARS = 8

_VERB = r"(?:partial(?:ly)? |temporarily )?(?:revert(?:s|ed|ing)?|roll(?:ed|ing)? back|back(?:ed|ing)? out)\b(?!-)"
# After a prefix, "roll back the write" and "revert reads the row" describe what the program does.
_SUBJECT = re.compile(
    rf"{_VERB}|(?:\[[^\]]*\]|[\w/.-]+(?:\([^)]*\))?!?:) *revert(?:ing)? (?!\w+s (?:the|an?|its) )", re.IGNORECASE
)
_RELANDING = re.compile(rf"{_VERB}\W*(?:the )?revert|\bundo(?:es)? (?:the )?revert|\bre-?(?:appl|land)", re.IGNORECASE)
_SECOND_TRY = re.compile(r"\b(?:take|attempt|try) (?:#?\d|two)|\b(?:second|2nd) (?:attempt|try)|\bagain\b", re.I)
_QUOTED = re.compile(rf'{_VERB}:? "(.+)"', re.IGNORECASE)
_NAMED_COMMIT = re.compile(r"^(?:this )?reverts (?:commit |\S+/commit/)?([0-9a-f]{7,64})\b", re.I | re.MULTILINE)
# A squashed branch lists its commits' messages, and one of those may have been a revert.
_SQUASHED = re.compile(r'^(?:\* |Revert ")', re.MULTILINE)
_PULL_NUMBERS = re.compile(r"(?: \(#\d+\))+$")
_BOILERPLATE = re.compile(
    r"(?:this (?:partially )?)?reverts (?:commits? )?(?:[0-9a-f]{7,64}|\S*[#/]\d+|https?://\S+)"
    r"(?:,\s+reversing\s+changes\s+made\s+to\s+[0-9a-f]+)?(?:\.(?!\S)|$)"
    r"|^\(cherry picked from .*|^[\w-]+-(?:by|id|session|on|with):.*|^\W*generated with .*"
    r"|^(?:close[sd]?|fix(?:e[sd])?|resolves|refs?|see|part of):? \S*[#/]\S+$|^[-*_=]{3,}$",
    re.IGNORECASE | re.MULTILINE,
)
# A pull request's checklist, or git's list of conflicts, and all below it.
_FOOTER = re.compile(r"^(?:#+ .*checklist|[-*] \[[ x]\] |#? ?conflicts:$).*", re.IGNORECASE | re.MULTILINE)
_NOT_PROSE = re.compile(r"^```.*?^```|^#+ [^\n]*|^\* [^\n]*(?:\n\n|\Z)|https?://\S+", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n\n+")
_CAUSE = re.compile(
    r"\b(?:because|since|due to|to avoid|turn(?:s|ed) out|caus(?:e[sd]?|ing)|br(?:eak(?:s|ing)?|oken?)|fail\w*"
    r"|regress\w*|errors?|bugs?|crash\w*|panic\w*|deadlock\w*|leak\w*|flak\w+|slow\w*|incompatible|wrong|incorrect\w*"
    r"|problems?|prevent\w*|unable|cannot|too \w+|not|\w+n['\u2019]t)\b",
    re.IGNORECASE,
)
_REASON_IN_SUBJECT = re.compile(r"\b(?:because|due to|to avoid|(?:as|since) (?:it|this|they))\b \S+ \S+", re.IGNORECASE)
# Undoing a slip, or a change that was never meant to last, teaches nothing.
_NO_LESSON = re.compile(
    r"\baccident|\binadvertent|\bby mistake|\bmistakenly|\bwrong branch|\bno longer (?:need|requir|necessary)"
    r"|\b(?:needed|required|need (?:it|this|these|them)) any ?more|\bwas (?:only |just )?(?:a )?temporary",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(rf"{_VERB}\W+(?:the )?(?:\w+(?:\([^)]*\))?: )?\W?(?:temporar|debug)", re.IGNORECASE)
# Nearly every change touches these, so a note on them would be told for no reason.
_BOOKKEEPING = re.compile(
    r"(?:^|/)(?:\.?change(?:log|s|set)[^/]*(?:/|$)|go\.sum$)|[.-]lock(?:\.json|\.yaml|\.hcl)?$", re.IGNORECASE
)


class Commit(NamedTuple):
    sha: str
    # YYYY-MM-DD.
    date: str
    subject: str
    body: str


def is_revert(commit: Commit) -> bool:
    """Return whether a commit undoes a change. One that undoes a revert brings a change back, and is none."""
    names_one = bool(_NAMED_COMMIT.search(_SQUASHED.split(commit.body, maxsplit=1)[0]))
    return (names_one or bool(_SUBJECT.match(commit.subject))) and not _RELANDING.search(commit.subject)


def lands(subject: str, tried: str) -> bool:
    """Return whether a later commit's subject says that it makes the change that was tried."""
    if tried not in subject:
        return False
    rest = subject.replace(tried, "", 1)
    return not rest or bool(_RELANDING.search(rest) or (_SECOND_TRY.search(rest) and not _SUBJECT.match(subject)))


def reverted_commits(commit: Commit) -> list[str]:
    """Return the hashes, perhaps abbreviated, of the commits that a message says it reverts."""
    return [sha.lower() for sha in _NAMED_COMMIT.findall(commit.body)]


def bare_subject(subject: str) -> str:
    return _PULL_NUMBERS.sub("", subject.strip())


def quoted_subject(commit: Commit) -> str:
    found = _QUOTED.search(commit.subject[:_MESSAGE_CHARS])
    return bare_subject(found[1]) if found else ""


def reason(commit: Commit) -> str:
    """Return the sentences that say why, from the first that names a cause, or "" if the message gives no reason."""
    prose = _NOT_PROSE.sub("\n\n", _explanation(commit))
    sentences = [one_line(one) for one in _SENTENCE_END.split(prose) if len(one.split()) >= _REASON_WORDS]
    own_words = _QUOTED.sub("", bare_subject(commit.subject[:_MESSAGE_CHARS]))
    if _NO_LESSON.search(" ".join([own_words, *sentences[:3]])) or _TEMPORARY.match(commit.subject):
        return ""
    first = next((place for place, one in enumerate(sentences) if _CAUSE.search(one)), None)
    if first is None and len(" ".join(sentences).split()) < _EXPLANATION_WORDS:
        return commit.subject if _REASON_IN_SUBJECT.search(own_words) else ""
    first = first or 0
    # The sentence before the cause often says what "it" is.
    if first and len(sentences[first - 1]) + len(sentences[first]) < _SUMMARY_CHARS:
        first -= 1
    text = sentences[first]
    for sentence in sentences[first + 1 :]:
        if len(text) + len(sentence) >= _SUMMARY_CHARS:
            break
        text += f"{' ' if text[-1] in '.!?:' else '. '}{sentence}"
    return clip(text, _SUMMARY_CHARS)


def worth_linking(path: str) -> bool:
    return not (_BOOKKEEPING.search(path) or path_fault(path) or is_glob(path) or "\ufffd" in path)


def still_holds(patch: str, files_now: str) -> bool:
    """Return whether a revert's files are still as it left them: without what it took out, with what it put back."""
    lines = [line for line in patch.split("\n") if not line.startswith(("--- ", "+++ "))]
    removed, added = (_telling([line[1:] for line in lines if line.startswith(sign)]) for sign in "-+")
    tried, restored, now = removed - added, added - removed, _telling(files_now.split("\n"))
    is_back = len(tried & now) * 2 > len(tried)
    return not is_back and (not restored or bool(restored & now))


def record(commit: Commit, tried: str, paths: Sequence[str]) -> Record:
    """Return a revert's note. `tried` is the subject of the change that it undid, if that is known."""
    while len(", ".join(paths).encode()) > FIELD_BYTES:
        paths = paths[:-1]
    key, subject = commit.sha[:_KEY_CHARS], bare_subject(commit.subject)
    facts = [tried and f"Tried: {tried}", f"Undone by commit {key}: {commit.subject}", _explanation(commit)]
    return Record(
        key=key,
        type="note",
        # A revert's own subject may name the undoing ("revert: restore X"), so no words are put before it.
        title=f"Tried and reverted: {tried}" if tried else subject,
        body="\n\n".join(filter(None, facts)),
        origin=f"commit {key}",
        summary=reason(commit),
        date=commit.date,
        fields={PATHS: header_value(paths) or "", "source_commit": commit.sha},
    )


def _explanation(commit: Commit) -> str:
    """Return a message's body without what git, templates and bots put there."""
    text = without_comments(commit.body[:_MESSAGE_CHARS].replace("\r\n", "\n"))
    text = _BOILERPLATE.sub("", _FOOTER.split(text, maxsplit=1)[0])
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _telling(lines: Collection[str]) -> set[str]:
    return {words for words in (" ".join(line.split()) for line in lines) if len(words) >= _LINE_CHARS}

"""Print a review as Markdown for a pull request comment, in which users' text can only be text."""

import re
from typing import Any

from loreboard.cli.caller import counted
from loreboard.cli.terminal import plain_cell

# These keep a comment far below the 65,536 characters that GitHub takes.
MAX_NODES = 10
MAX_FILES = 3
_MAX_CHARS = 120

# A word that neither Markdown nor GitHub reads anything into. Escapes would not stop a mention or a link to an issue.
_PLAIN_WORD = re.compile(r"[(\"']?(?:[^\W\d_][^\W_]*(?:[-'/][^\W\d_][^\W_]*)*|\d{1,6})[)\"',.;:?]*|[-—–+/&]+")
_PROBLEMS = {
    "deleted": "{path} is deleted",
    "renamed": "{path} is renamed to {to}",
    "rewritten": "{path} is largely rewritten",
    "citation_removed": "{path} no longer cites it",
    "superseded_cited": "{path} now cites it, though it is superseded",
}
_LINKS = {
    "record": "its record",
    "stated": "stated",
    "cited": "cites it",
    "named": "named by the record",
    "commits": "by earlier commits",
}


def as_markdown(review: dict[str, Any]) -> str:
    lines = ["### Decisions and rules in this change"]
    if review["outdated"]:
        lines += ["", "**May be outdated.** Confirm, update or supersede these:", ""]
        for node in review["outdated"][:MAX_NODES]:
            problems = _first([_problem(one) for one in node["problems"]])
            lines += [_heading(node), *(f"  - {one}" for one in problems)]
        lines += _left_out(review["outdated"])
    if review["touched"]:
        lines += ["", "**Touched.** Check that the change follows these:", ""]
        for node in review["touched"][:MAX_NODES]:
            files = _first([f"{_code(one['path'])} ({_LINKS[one['link']]})" for one in node["files"]])
            lines += [_heading(node), f"  - {', '.join(files)}"]
        lines += _left_out(review["touched"])
    if not (review["outdated"] or review["touched"]):
        lines += ["", f"None is linked to the {counted(review['changed_files'], 'changed file')}."]
    return "\n".join(lines)


def _heading(node: dict[str, Any]) -> str:
    names = ", ".join(map(_code, filter(None, [node["id"], node["source"]])))
    newer = f" by {_code(node['superseded_by'])}" if node["superseded_by"] else ""
    warning = f" ⚠ superseded{newer}" if newer or node["status"] == "superseded" else ""
    return f"- **{_inert(node['title']) or 'Untitled'}** ({names}){warning}"


def _problem(problem: dict[str, str]) -> str:
    return _PROBLEMS[problem["kind"]].format(path=_code(problem["path"]), to=_code(problem.get("to", "")))


def _first(items: list[str]) -> list[str]:
    return [*items[:MAX_FILES], f"and {len(items) - MAX_FILES:,} more"] if len(items) > MAX_FILES else items


def _left_out(nodes: list[Any]) -> list[str]:
    more = len(nodes) - MAX_NODES
    return [f"- And {more:,} more, which `loreboard review --json` lists."] if more > 0 else []


def _inert(text: str) -> str:
    words = plain_cell(text if len(text) <= _MAX_CHARS else f"{text[:_MAX_CHARS]}…").split()
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _code(word) for word in words)


def _code(text: str) -> str:
    """Return a code span. A long text keeps its end, which says most of a path."""
    text = plain_cell(text if len(text) <= _MAX_CHARS else f"…{text[-_MAX_CHARS:]}")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"

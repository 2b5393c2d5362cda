"""Compares two versions of a text in bounded time, and writes the result as a git patch."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq, not_

from loreboard.model.nodefile import revision_of

_CONTEXT = 3
_MAX_PATCH_MATCHED = 1000


def blocks(old: list[str], new: list[str], max_matched: int) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Yield whether each stretch is the same in both, and what each has there.

    Matching can be cubic, so a stretch of changes that is over `max_matched` long, or repetitive, is replaced whole.
    """
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    yield True, old[:start], new[:start]
    if max(len(left), len(right)) > max_matched or _equal_pairs(left, right) > 3 * max_matched:
        yield False, left, right
    else:
        for tag, a, b, c, d in SequenceMatcher(not_, left, right, autojunk=False).get_opcodes():
            yield tag == "equal", left[a:b], right[c:d]
    yield True, old[len(old) - end :], new[len(new) - end :]


def _equal_pairs(old: list[str], new: list[str]) -> int:
    """Count the pairs of equal lines, except blank ones, which the matcher is told to skip."""
    counts = Counter(filter(None, new))
    return sum(counts[item] for item in old)


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def patch(path: str, before: bytes | None, after: bytes) -> str:
    """Return a file's change in the form that `git apply` reads. `before` is None for a new file."""
    if before == after:
        return ""
    if before is None:
        header = ["new file mode 100644", f"index {'0' * 40}..{revision_of(after)}", "--- /dev/null"]
    else:
        header = [f"index {revision_of(before)}..{revision_of(after)} 100644", f"--- a/{path}"]
    marked: list[str] = []
    for same, removed, added in blocks(_lines(before or b""), _lines(after), _MAX_PATCH_MATCHED):
        if not same:
            marked += [f"-{line}" for line in removed]
        marked += [f"{' ' if same else '+'}{line}" for line in added]
    return "\n".join([f"diff --git a/{path} b/{path}", *header, f"+++ b/{path}", *_hunks(marked), ""])


def _lines(content: bytes) -> list[str]:
    *lines, last = content.decode().split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines


def _hunks(marked: list[str]) -> Iterator[str]:
    """Yield each run of changed lines with its context, under a heading that says where it is."""
    spans: list[list[int]] = []
    for number, line in enumerate(marked):
        if line[0] == " ":
            continue
        if not spans or number - _CONTEXT > spans[-1][1]:
            spans.append([max(number - _CONTEXT, 0), 0])
        spans[-1][1] = number + _CONTEXT + 1
    old_passed = new_passed = passed = 0
    for start, end in spans:
        old_passed, new_passed = old_passed + start - passed, new_passed + start - passed
        hunk = marked[start:end]
        old_count, new_count = (sum(line[0] != other for line in hunk) for other in "+-")
        yield f"@@ -{_range(old_passed, old_count)} +{_range(new_passed, new_count)} @@"
        yield from hunk
        old_passed, new_passed, passed = old_passed + old_count, new_passed + new_count, end


def _range(passed: int, count: int) -> str:
    return f"{passed + 1 if count else passed},{count}"

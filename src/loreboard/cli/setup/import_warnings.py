"""Word an import's warnings for a terminal, where the routine ones would bury the rest."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from loreboard.errors import some

# This many warnings of one sort are shown one by one.
FEW = 3

# Words of a routine warning, and what the summary says of its records.
_ROUTINE = {
    "not among the imported files": "with links to files outside the import",
    "which is not imported yet": "linked with records that are not imported",
    "it is long, so it is split": "split into parts",
    "is ambiguous or unreadable": "with an unclear date",
    "is not one clear day": "with an unclear date",
    "so one id is by file name": "with another record's number",
    "a later version or another repository": "kept from a later version or another repository",
    "is from a later version": "kept in a later version than this one",
    "as the header cannot hold it": "with a long field moved to the body",
}


def warning_lines(warnings: Sequence[tuple[str, str]]) -> list[str]:
    """Return a line for each distinct warning, after one line that counts the routine ones."""
    routine: dict[tuple[str, str], None] = {}
    origins = defaultdict(list)
    sorts = [next((sort for words, sort in _ROUTINE.items() if words in cause), "") for _, cause in warnings]
    are_many = sum(map(bool, sorts)) > FEW
    for (origin, cause), sort in zip(warnings, sorts, strict=True):
        if sort and are_many:
            routine[origin, sort] = None
        else:
            origins[cause].append(origin)
    counts = Counter(sort for _, sort in routine)
    summary = ", ".join(f"{count} {sort}" for sort, count in counts.most_common())
    lines = [f"note: records: {summary}; `loreboard import --json` lists them"] if routine else []
    for cause, named in origins.items():
        # A file that is left out is always named.
        is_listed = len(named) <= FEW or cause.startswith("skipped")
        lines += [f"warning: {origin}: {cause}" for origin in (named if is_listed else [some(named, FEW)])]
    return lines

"""Match files against a node's `paths`: files, folders and globs, all relative to the repository's root."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

PATHS = "paths"
_WILDCARD = re.compile(r"[*?]")
_NUMBERED = re.compile(r"(?:^|/)(?:[a-z]{2,5}[-_ ]?)?(\d{1,6})(?!\d|-\d\d-\d\d)[^/]*(?:/(?:readme|index)\.\w+)?$", re.I)


def normalized(path: str) -> str:
    """Return a path or pattern with forward slashes, and without `./`, or a slash at either end."""
    return "/".join(part for part in path.strip().replace("\\", "/").split("/") if part not in ("", "."))


def is_glob(pattern: str) -> bool:
    """Return whether a pattern has `*` or `?`. Brackets are no wildcard, since web frameworks name files so."""
    return bool(_WILDCARD.search(pattern))


def anchor(pattern: str) -> str:
    """Return the longest path that every match of a normalized pattern is, or is inside."""
    return _WILDCARD.split(pattern)[0].rpartition("/")[0] if is_glob(pattern) else pattern


def with_folders(path: str) -> Iterator[str]:
    """Yield a path, then each folder above it, ending with "" for the root."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def matches(pattern: str, path: str) -> bool:
    """Return whether a normalized pattern names a path or a folder above it. A glob with no slash applies anywhere."""
    if not is_glob(pattern):
        return not pattern or f"{path}/".startswith(f"{pattern}/")
    parts = path.split("/")
    # How many parts of the path the pattern may have used so far.
    used = {0}
    for step in pattern.replace("[", "[[]").split("/") if "/" in pattern else ["**", pattern.replace("[", "[[]")]:
        if step == "**":
            used = set(range(min(used), len(parts) + 1))
        else:
            used = {count + 1 for count in used if count < len(parts) and fnmatchcase(parts[count], step)}
        if not used:
            return False
    return True


def record_number(path: str) -> int | None:
    """Return the number that a decision record's file, or the folder of its README, starts with. A date is none."""
    found = _NUMBERED.search(path)
    return int(found[1]) if found else None

"""Check, write and match a node's `paths`: files, folders and globs, all relative to the repository's root."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from loreboard import limits

PATHS = "paths"
_WILDCARD = re.compile(r"[*?]")
_ABSOLUTE = re.compile(r"[/\\]|~[/\\]|[A-Za-z]:[/\\]")
_ALTERNATIVES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
# After any other short word, only three digits or more are a record's number: `rfc-012` is one, and `http2` is not.
_PREFIX = r"(?:[a-z]{2,12}[-_])?m?adr[-_ #.]{0,2}|(?:dr|dec|decision)[-_ ]?|[a-z]{2,5}[-_ ]?(?=\d{3})"
_NUMBERED = re.compile(rf"(?:^|/)(?:{_PREFIX})?(\d{{1,6}})(?!\d|-\d\d-\d\d)[^/]*(?:/(?:readme|index)\.\w+)?$", re.I)


def normalized(path: str) -> str:
    """Return a path or pattern with forward slashes, and without `./`, or a slash at either end."""
    return "/".join(part for part in path.strip().replace("\\", "/").split("/") if part not in ("", "."))


def is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE.match(path.strip()))


def expanded(patterns: Iterable[str]) -> list[str]:
    """Return patterns with `*.{ts,tsx}` as `*.ts` and `*.tsx`, since commas separate a header's paths.

    It stops once there are more than a node may have.
    """
    done: list[str] = []
    waiting = list(patterns)[::-1]
    while waiting and len(done) <= limits.NODE_PATHS:
        pattern = waiting.pop()
        found = _ALTERNATIVES.search(pattern) if len(pattern) <= limits.PATH_CHARS else None
        if found:
            before, after = pattern[: found.start()], pattern[found.end() :]
            waiting += [before + one.strip() + after for one in reversed(found[1].split(","))]
        else:
            done.append(pattern)
    return done


def path_fault(pattern: str) -> str:
    """Return why a node cannot state a pattern, or ""."""
    path = normalized(pattern)
    if len(pattern) > limits.PATH_CHARS:
        return f"is longer than {limits.PATH_CHARS} characters"
    if is_absolute(pattern) or ".." in path.split("/"):
        return "must lead down from the repository's root, as src/app.py does"
    if not path:
        return "names nothing; ** names every file"
    if path.startswith("!"):
        return "is an exclusion; list only what the node covers"
    if path.count("{") != path.count("}"):
        return "has an unpaired brace; commas separate paths, so write *.{ts,tsx} as *.ts, *.tsx"
    if "," in path or not path.isprintable() or "  " in path or path != path.strip("\"' "):
        return "has a comma, a control character, two spaces or a quote at one end; write ? in its place"
    return ""


def paths_errors(patterns: Sequence[str]) -> Iterator[str]:
    """Yield what keeps a node from stating these patterns."""
    if len(patterns) > limits.NODE_PATHS or len("".join(patterns).encode(errors="replace")) > limits.NODE_PATHS_BYTES:
        yield f"paths: the limits are {limits.NODE_PATHS} paths and {limits.NODE_PATHS_BYTES} bytes; name their folders"
    else:
        yield from (f"paths: {one[:80]!r} {path_fault(one)}" for one in patterns if path_fault(one))


def header_value(patterns: Iterable[str]) -> str | None:
    """Return valid patterns as a header holds them, or None for none. It is text, as other clients read it."""
    text = ", ".join(dict.fromkeys(map(normalized, patterns)))
    # A value in brackets is read as a list.
    return f"./{text}" if text.startswith("[") and text.endswith("]") else text or None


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


def id_checksum(node_id: str) -> int:
    """Return the number by which a scan reports an id that names no node yet, since it sends no text of a file."""
    return zlib.crc32(node_id.encode())

"""The rules for a card's files: their names, their media types, and how they are offered for download."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any
from urllib.parse import quote

from loreboard.cards.card import as_list, as_object
from loreboard.model.values import Json

NAME_CHARS = 255
BINARY = "application/octet-stream"
STORED_NAME = re.compile(r"([0-9]{3,})-[a-z0-9._-]+")

_STORED_CHARS = 32
_EXTENSION = re.compile(r"(?<=.)\.[A-Za-z0-9]{1,10}\Z", re.DOTALL)
_TOKEN = r"[A-Za-z0-9][\w!#$&^.+-]{0,126}"
_MEDIA_TYPE = re.compile(rf"\s*({_TOKEN}/{_TOKEN})\s*(?:\Z|;\s*(charset=[\w-]{{1,40}})?)", re.ASCII | re.IGNORECASE)
_TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|jsonl|xml|yaml|toml|javascript|csv|sql)")


def listed(card_data: Json) -> list[Json]:
    """Return the entries of a card's `files`, each at its index."""
    return [as_object(one) for one in as_list(card_data.get("files"))]


def display_name(given: str) -> str:
    """Return a path's last part. A long one loses the end of its stem, so that it still opens as what it is."""
    name = given.replace("\\", "/").rstrip("/").rpartition("/")[2].strip()
    stem, extension = _split(name if name.strip(".") else "upload.bin")
    return stem[: NAME_CHARS - len(extension)] + extension


def stored_names(names: Sequence[str], entries: Sequence[Json], last_serial: int) -> tuple[list[str], int]:
    """Return a new stored name for each name, and the last serial that they use."""
    matches = (STORED_NAME.fullmatch(str(entry.get("stored_name"))) for entry in entries)
    taken = {int(match[1]) for match in matches if match}
    # Anyone can type an entry, and following a huge serial would leave no room for a name.
    highest = max([last_serial, *(serial for serial in taken if serial < 10**9)])
    free = (serial for serial in count(highest + 1) if serial not in taken)
    numbered = list(zip(names, free, strict=False))
    return [_stored_name(*pair) for pair in numbered], numbered[-1][1]


def media_type(given: Any) -> str:
    """Return the part of a media type that is safe in a header: the type, and a charset."""
    match = _MEDIA_TYPE.match(given) if isinstance(given, str) else None
    return "; ".join(filter(None, match.groups())).lower() if match else BINARY


def is_text(kind: str) -> bool:
    return bool(_TEXT_TYPE.fullmatch(kind.partition(";")[0]))


def download_headers(name: str, kind: str, size: int) -> dict[str, str]:
    """Return headers that make a browser save the file and never run it, whatever type its uploader gave."""
    fallback = re.sub(r"[^A-Za-z0-9 ._()+,=@-]", "_", name)
    exact = "" if fallback == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return {
        "Content-Type": kind,
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{fallback}"{exact}',
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cache-Control": "private, no-store",
    }


def head_size(parts: Iterable[bytes], lines: int) -> int:
    """Return how many bytes the first lines have."""
    size = 0
    for part in parts:
        found = part.count(b"\n")
        if found >= lines:
            return size + len(part) - len(part.split(b"\n", lines)[-1])
        size, lines = size + len(part), lines - found
    return size


def tail_size(parts_last_first: Iterator[bytes], lines: int) -> int:
    """Return how many bytes the last lines have. A final line break starts no new line."""
    size = 0
    for part in parts_last_first:
        lines += size == 0 and part.endswith(b"\n")
        found = part.count(b"\n")
        if found >= lines:
            return size + len(part) - len(part.rsplit(b"\n", lines)[0]) - 1
        size, lines = size + len(part), lines - found
    return size


def _split(name: str) -> tuple[str, str]:
    match = _EXTENSION.search(name)
    return (name[: match.start()], match[0]) if match else (name, "")


def _stored_name(name: str, serial: int) -> str:
    stem, extension = _split(name.lower())
    stem = re.sub(r"[^a-z0-9-]+", "_", stem).strip("_") or "file"
    return f"{serial:03}-{stem}"[: _STORED_CHARS - len(extension)] + extension

"""Fenced blocks in a node's body, which is where schemas, lenses and workflows keep their data and code."""

from collections.abc import Iterator
from typing import NamedTuple


class Fence(NamedTuple):
    tag: str
    text: str
    # The last line above it that is not blank, such as a heading.
    above: str


def fences(body: str) -> Iterator[Fence]:
    """Yield each closed block that is fenced at column 0."""
    parts = f"\n{body}".split("\n```")
    for before, inside in zip(parts[::2], parts[1:-1:2], strict=False):
        tag, _, text = inside.partition("\n")
        yield Fence(tag.strip().lower(), text, before.rstrip().rpartition("\n")[2])


def first_json(body: str) -> str | None:
    return next((fence.text for fence in fences(body) if fence.tag == "json"), None)


def all_js(body: str) -> str:
    return "\n".join(fence.text for fence in fences(body) if fence.tag in ("js", "javascript"))

"""What a sync did to imported records."""

from typing import NamedTuple


class Changes(NamedTuple):
    created: list[str]
    updated: list[str]
    removed: list[str]
    problems: list[str]

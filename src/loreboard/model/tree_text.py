"""Write the tree of a node's blockers and children as text. Commands import this, so it stays free of pydantic."""

from collections.abc import Mapping
from typing import Any


def branch_line(branch: Mapping[str, Any]) -> str:
    start = "  " * (branch["depth"] - 1) + ("blocked by" if branch["relation"] == "blocker" else "child")
    if "more" in branch:
        return f"{start} … and {branch['more']:,} more"
    return f"{start} {branch['id']} ({branch.get('state', 'open')}): {branch['title']}"

"""The interface for calling JavaScript that is attached to nodes: functions of JSON that may fail."""

import re
from collections.abc import Sequence
from typing import Any, Protocol

from loreboard.model.nodefile import NodeFile

# The sandbox strips exactly these, so that the rest runs as a plain function body.
EXPORT = re.compile(r"(?:^|(?<=[;}]))[ \t]*+export\s+(?=(?:function|const|let|var)\s+([A-Za-z_$][\w$]*))", re.MULTILINE)


class ScriptError(Exception):
    """The code threw, ran out of time or memory, or crashed its worker. The message says which."""


class Scripts(Protocol):
    def call_each(self, code: str, function: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        """Call an export once for each list of arguments. A call that fails has a `ScriptError` as its result."""

    def call(self, code: str, function: str, *arguments: Any) -> Any:
        """Return an export's result, with None for undefined. Raises `ScriptError`."""
        [result] = self.call_each(code, function, [arguments])
        if isinstance(result, ScriptError):
            raise result
        return result

    def check(self, code: str) -> None:
        """Raise `ScriptError` if the code does not load."""
        self.call(code, "")


def exports(code: str) -> frozenset[str]:
    return frozenset(EXPORT.findall(code))


def script_node(file: NodeFile) -> dict[str, Any]:
    """Return a node as a script receives it."""
    return {**file.frontmatter(), "body": file.body, "file": f"{file.get('id')}.md"}

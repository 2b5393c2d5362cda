"""Edits a node's file in the user's editor. What was typed is either stored, or kept in a file that the error names."""

import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from loreboard.cli.caller import Caller, read_text
from loreboard.cli.daily.write import stored
from loreboard.cli.terminal import echo_text
from loreboard.errors import Conflict, Invalid, LoreError
from loreboard.model.merging import Merge
from loreboard.model.nodefile import NodeFile

_MERGES = 5


def edit_in_editor(caller: Caller, node_id: str) -> dict[str, Any]:
    """Return the result of the write."""
    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise click.UsageError("give a field to change, such as --title; an editor needs a terminal, or $EDITOR")
    edit = _Edit(caller, caller.fetch("GET /v1/nodes/{id}", id=node_id))
    try:
        result = edit.run()
    except (click.ClickException, click.Abort, KeyboardInterrupt) as error:
        raise edit.with_way_back(LoreError(str(error) or "interrupted")) from None
    except LoreError as error:
        raise edit.with_way_back(error) from None
    edit.path.unlink(missing_ok=True)
    return result


class _Edit:
    """One edit: the file that the user types in, and the version of the node that it started from."""

    def __init__(self, caller: Caller, node: dict[str, Any]) -> None:
        self._caller, self._base = caller, node
        descriptor, name = tempfile.mkstemp(prefix="loreboard-edit-", suffix=".md")
        self.path = Path(name)
        with os.fdopen(descriptor, "wb") as file:
            file.write(node["raw"].encode())

    def run(self) -> dict[str, Any]:
        while True:
            click.edit(filename=str(self.path))
            try:
                return self._store()
            except LoreError as error:
                if self._caller.as_json or not sys.stdin.isatty():
                    raise
                echo_text(f"Error: {error}", err=True)
                if not click.confirm("Edit it again?", default=True, err=True):
                    raise click.ClickException("the edit is not stored") from None

    def with_way_back(self, error: LoreError) -> LoreError:
        """Return the error, saying where the typed text is. A file with none is removed."""
        if self.path.read_bytes() == self._base["raw"].encode():
            self.path.unlink()
            return error
        home = click.get_current_context().params["home"]
        command = ["loreboard", "add", "--file", str(self.path), "--revision", self._base["revision"]]
        command += ["--home", str(home)] if home else []
        error.details.append(f"your text is kept; to store it: {shlex.join(command)}")
        return error

    def _store(self) -> dict[str, Any]:
        node_id = self._base["id"]
        for _ in range(_MERGES):
            with self.path.open("rb") as file:
                text = read_text(file)
            if text == self._base["raw"].removeprefix("\ufeff") or not text.strip():
                return {
                    "ok": True,
                    "status": "skipped",
                    "id": node_id,
                    "revision": self._base["revision"],
                    "warnings": [],
                }
            mine = NodeFile(text)
            if mine.get("id") != node_id:
                raise Invalid(f"the id must stay {node_id}")
            entry = {"node": text, "if_exists": "update", "revision": self._base["revision"]}
            try:
                return stored(self._caller, self._caller.fetch("POST /v1/nodes", nodes=[entry]))
            except Conflict as error:
                if error.revision in (None, self._base["revision"]):
                    raise
            self._take_newer(mine)
        raise Conflict(f"{node_id} keeps changing")

    def _take_newer(self, mine: NodeFile) -> None:
        """Bring a teammate's edit into the file. Raises `Conflict` if the two overlap."""
        newer = self._caller.fetch("GET /v1/nodes/{id}", id=self._base["id"])
        merge = Merge()
        merged = merge.node(NodeFile(self._base["raw"]), mine, NodeFile(newer["raw"]))
        self.path.write_bytes(merged.text.encode())
        self._base = newer
        if merge.overlaps:
            parts = " and ".join(dict.fromkeys(overlap.where for overlap in merge.overlaps))
            raise Conflict(
                f"someone else has also changed the {parts}; yours would replace theirs",
                [f"their {overlap.where}: {overlap.theirs}" for overlap in merge.overlaps],
                revision=newer["revision"],
            )
        self._caller.note(f"{newer['id']} changed while you edited it. Both edits are kept.")

"""What `loreboard import` prints before and after its work."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

import click

from loreboard.cli.setup.import_warnings import warning_lines
from loreboard.cli.terminal import echo_json, echo_plain
from loreboard.client.workspace import Workspace

if TYPE_CHECKING:
    from loreboard.cli.setup.import_run import Notice
    from loreboard.client.import_sources import Source
    from loreboard.model.api.imports import Result

KINDS = {
    "graph": "a graph",
    "adr": "architecture decision records",
    "beads": "beads issues",
    "backlog": "Backlog.md tasks",
    "github": "GitHub issues",
    "notes": "Markdown notes",
    "reverts": "reverts that state a reason",
    "rules": "agents' rule files",
}
_WARNINGS_SHOWN = 20
_DIFFERS = "it differs from the stored node; --update takes changed files"


@dataclass
class Report:
    source: "Source"
    project: str
    as_json: bool
    dry_run: bool

    def announce(self, workspace: Workspace, kinds_found: Iterable[str]) -> None:
        """Say what is about to be imported, and where to."""
        if self.as_json:
            return
        source, server = self.source, workspace.target.server
        if workspace.unjoined_server:
            echo_plain(f"Importing locally: {workspace.folder} has not joined {workspace.unjoined_server}", err=True)
        # Scripts that import a graph locally read standard error for its problems alone.
        if source.kind == "graph" and not (server or sys.stderr.isatty()):
            return
        where = (f" as project {self.project}" if self.project else "") + (f" to {server}" if server else "")
        verb = "planning the import" if self.dry_run else "importing"
        echo_plain(f"Found {KINDS[source.kind]} in {source.path}; {verb}{where}", err=True)
        for other in kinds_found:
            if other != source.kind:
                echo_plain(f"There are also {KINDS[other]}; import them with --kind {other}", err=True)

    def conclude(self, results: "list[Result]", warnings: "list[Notice]") -> None:
        """Say what became of each record."""
        from loreboard.model.api.imports import Verdict

        source, found = self.source, Counter(result.outcome for result in results)
        counts = {outcome: found[outcome] for outcome in get_args(Verdict)}
        if self.as_json:
            head = {"kind": source.kind, "project": self.project or None, "dry_run": self.dry_run, "counts": counts}
            listed = [result.model_dump(exclude={"warnings", "namesakes"}) for result in results]
            skipped = [one._asdict() for one in source.skipped]
            echo_json({**head, "results": listed, "skipped": skipped, "warnings": [one._asdict() for one in warnings]})
            return
        _tell_first([f"skipped: {name}: {cause}" for name, cause in source.skipped], "skipped", "--json")
        _tell_first(warning_lines(warnings), "warnings", "`loreboard validate`" if source.kind == "graph" else "--json")
        _list(results, dry_run=self.dry_run)
        noun = "files" if source.kind == "graph" else "record" if len(results) == 1 else "records"
        told = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count) or "nothing to import"
        click.echo(f"{len(results)} {noun}: {told}{' (dry run: nothing was changed)' if self.dry_run else ''}")


def _tell_first(lines: list[str], noun: str, lister: str) -> None:
    """Print the first lines, then how many more there are and what lists them all."""
    for line in lines[:_WARNINGS_SHOWN]:
        echo_plain(line, err=True)
    if len(lines) > _WARNINGS_SHOWN:
        click.echo(f"{len(lines) - _WARNINGS_SHOWN} more {noun}; {lister} lists all", err=True)


def _list(results: "list[Result]", *, dry_run: bool) -> None:
    for result in results:
        if dry_run and result.outcome in ("created", "updated"):
            echo_plain(f"would {result.outcome[:-1]} {result.id} from {result.origin}")
    for outcome, label in (("differs", "skipped"), ("refused", "refused"), ("broken", "error")):
        for result in results:
            if result.outcome == outcome:
                echo_plain(f"{label}: {result.origin}: {result.cause or _DIFFERS}", err=True)

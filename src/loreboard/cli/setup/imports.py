"""`loreboard import` and `validate`. The slow imports are inside the commands, to keep help and completion quick."""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from loreboard.cli.daily import sync
from loreboard.cli.options import home_option
from loreboard.cli.setup.import_warnings import warning_lines
from loreboard.cli.terminal import echo_json, echo_plain, progress
from loreboard.client.channel import open_channel
from loreboard.client.project import checkout_of
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError

if TYPE_CHECKING:
    from loreboard.model.api.imports import Result

_KINDS = {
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


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path, allow_dash=True))
@home_option
@click.option("--kind", type=click.Choice(list(_KINDS), case_sensitive=False), help="What PATH holds, if misjudged.")
@click.option("--project", help="The project of the new nodes.  [default: that of the source's repository]")
@click.option("--update", is_flag=True, help="Also take what has changed in the source.")
@click.option("--force", is_flag=True, help="With --update: take it even where the stored node has changed too.")
@click.option("--include-ignored", is_flag=True, help="Also take what git ignores.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def import_(
    path: Path,
    home: Path | None,
    kind: str | None,
    project: str | None,
    include_ignored: bool,
    as_json: bool,
    **options: bool,
) -> None:
    """Import ADRs, issues, Markdown notes or a graph.

    PATH is a folder of ADRs or notes, one Markdown file, a repository, beads' issues.jsonl, the output of
    `gh issue list --json` (- for standard input), or a graph folder or tarball.

    Exits 1 if anything is broken or refused; all the rest is still imported.
    """
    from loreboard.cli.setup import import_run
    from loreboard.client import import_sources
    from loreboard.model.api.imports import Choices, Verdict

    choices = Choices(**options)
    if choices.force and not choices.update:
        raise click.UsageError("--force goes with --update")
    source = import_sources.open_source(path, kind or "", include_ignored=include_ignored)
    workspace = import_run.workspace_for(source, project, home, dry_run=choices.dry_run)
    target, project = workspace.target, import_run.project_for(source, project, workspace)
    if workspace.unjoined_server and not as_json:
        echo_plain(f"Importing locally: {workspace.folder} has not joined {workspace.unjoined_server}", err=True)
    # Scripts that import a graph locally read standard error for its problems alone.
    if not as_json and (source.kind != "graph" or target.server or sys.stderr.isatty()):
        where = (f" as project {project}" if project else "") + (f" to {target.server}" if target.server else "")
        verb = "planning the import" if choices.dry_run else "importing"
        echo_plain(f"Found {_KINDS[source.kind]} in {source.path}; {verb}{where}", err=True)
        for other in import_sources.kinds_in(path).keys() - {source.kind} if path.is_dir() and not kind else ():
            echo_plain(f"There are also {_KINDS[other]}; import them with --kind {other}", err=True)
    results, warnings = import_run.run(
        target, source, project, choices, is_own=import_run.is_own(source, workspace, project)
    )
    found = Counter(result.outcome for result in results)
    counts = {outcome: found[outcome] for outcome in get_args(Verdict)}
    if as_json:
        report = {"kind": source.kind, "project": project or None, "dry_run": choices.dry_run, "counts": counts}
        listed = [result.model_dump(exclude={"warnings", "namesakes"}) for result in results]
        skipped = [one._asdict() for one in source.skipped]
        echo_json({**report, "results": listed, "skipped": skipped, "warnings": [one._asdict() for one in warnings]})
    else:
        _tell_first([f"skipped: {name}: {cause}" for name, cause in source.skipped], "skipped", "--json")
        _tell_first(warning_lines(warnings), "warnings", "`loreboard validate`" if source.kind == "graph" else "--json")
        _list(results, dry_run=choices.dry_run)
        noun = "files" if source.kind == "graph" else "record" if len(results) == 1 else "records"
        told = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count) or "nothing to import"
        click.echo(f"{len(results)} {noun}: {told}{' (dry run: nothing was changed)' if choices.dry_run else ''}")
    if (
        source.kind != "graph"
        and not choices.dry_run
        and (found["created"] or found["updated"])
        and checkout_of(workspace.folder)
        and project == workspace.project
    ):
        _link_to_code(workspace, project, quiet=as_json)
    sys.exit(1 if found["broken"] or found["refused"] else 0)


def _link_to_code(workspace: Workspace, project: str, *, quiet: bool) -> None:
    """Scan for citations of what was just imported. The import stands if this fails."""
    try:
        with closing(open_channel(workspace.target)) as channel:
            result = sync.scan_checkout(channel, workspace, project)
        note = sync.described(result) if result["files"] or result["commits"] else ""
    except LoreError as error:
        note = f"warning: the code was not scanned for citations; run `loreboard sync`: {error.message}"
    if note and not quiet:
        echo_plain(note, err=True)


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


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@home_option
def validate(path: Path, home: Path | None) -> None:
    """Check a graph folder or tarball on its own, as an import would. Stores nothing.

    Exits 1 if a file is broken; warnings alone do not.
    """
    from loreboard.graph.importing.files import check_together
    from loreboard.runtime.opening import settings_for
    from loreboard.services.imports import node_files
    from loreboard.store.files.node_files import read_source

    sources = read_source(path)
    files = node_files.load(progress("Reading", sources, len(sources)))
    check_together(files, (), settings_for(home).root_id)
    for file in files:
        for error in file.errors:
            echo_plain(f"error: {file.name}: {error}")
        for warning in file.warnings:
            echo_plain(f"warning: {file.name}: {warning}")
    broken = sum(file.node is None for file in files)
    click.echo(f"{len(files)} files: {broken} broken, {sum(len(file.warnings) for file in files)} warnings")
    sys.exit(1 if broken else 0)

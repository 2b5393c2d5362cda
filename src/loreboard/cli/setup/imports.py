"""`loreboard import` and `validate`. The slow imports are inside the commands, to keep help and completion quick."""

import sys
from contextlib import closing
from pathlib import Path

import click

from loreboard.cli.daily import sync
from loreboard.cli.options import home_option
from loreboard.cli.setup import import_report
from loreboard.cli.terminal import echo_plain, progress
from loreboard.client.channel import open_channel
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path, allow_dash=True))
@home_option
@click.option(
    "--kind", type=click.Choice(list(import_report.KINDS), case_sensitive=False), help="What PATH holds, if misjudged."
)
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
    from loreboard.cli.setup import import_destination, import_run
    from loreboard.client import import_sources
    from loreboard.model.api.imports import Choices

    choices = Choices(**options)
    if choices.force and not choices.update:
        raise click.UsageError("--force goes with --update")
    source = import_sources.open_source(path, kind or "", include_ignored=include_ignored)
    to = import_destination.find(source, project, home, dry_run=choices.dry_run)
    report = import_report.Report(source, to.project, as_json=as_json, dry_run=choices.dry_run)
    report.announce(to.workspace, import_sources.kinds_in(path) if path.is_dir() and not kind else ())
    results, warnings = import_run.run(to.workspace.target, source, to.project, choices, is_own=to.has_source)
    report.conclude(results, warnings)
    outcomes = {result.outcome for result in results}
    if to.has_code and not choices.dry_run and outcomes & {"created", "updated"}:
        _link_to_code(to.workspace, to.project, quiet=as_json)
    sys.exit(1 if outcomes & {"broken", "refused"} else 0)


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

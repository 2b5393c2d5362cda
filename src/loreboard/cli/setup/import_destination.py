"""Decide which graph and project take an import, and whether its source and the checkout are that project's."""

from pathlib import Path
from typing import NamedTuple

import click

from loreboard.client.import_sources import Source, project_folder
from loreboard.client.project import checkout_of, project_of
from loreboard.client.workspace import Workspace
from loreboard.model.node import kebab

PROJECT_CHARS = 200


class Destination(NamedTuple):
    # Its target is the graph.
    workspace: Workspace
    # Empty for a graph, whose files name their own.
    project: str = ""
    # The source is in the project's repository, so sync may follow it.
    has_source: bool = False
    # The workspace is in the project's repository, so its code may cite the records.
    has_code: bool = False


def find(source: Source, given: str | None, home: Path | None, *, dry_run: bool) -> Destination:
    """Return the source's own repository and project, unless a project is given or the source is in no repository."""
    if source.reading is None:
        if given:
            raise click.UsageError("--project does not go with a graph, whose files name their own")
        return Destination(Workspace(Path.cwd(), home, registers=not dry_run))
    folder = project_folder(source.path)
    checkout = checkout_of(folder)
    workspace = Workspace(folder if checkout and given is None else Path.cwd(), home, registers=not dry_run)
    if given is None:
        given = workspace.project if folder == workspace.folder else project_of(folder)
    project = kebab(given).strip("-")
    if not 0 < len(project) <= PROJECT_CHARS:
        raise click.UsageError(f"name the project with --project, in up to {PROJECT_CHARS} letters a-z and digits")
    at_source = workspace
    if checkout != checkout_of(workspace.folder):
        # The same graph says whose that checkout is, since an unrelated one may share the project's name.
        at_source = Workspace(folder, home)
        at_source.target = workspace.target
    return Destination(workspace, project, _belongs(at_source, project), _belongs(workspace, project))


def _belongs(workspace: Workspace, project: str) -> bool:
    return checkout_of(workspace.folder) is not None and workspace.project == project

"""`loreboard validate`."""

import sys
from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.cli.progress import progress
from loreboard.cli.terminal import echo_plain


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@home_option
def validate(path: Path, home: Path | None) -> None:
    """Check a graph folder or tarball on its own, as an import would. Stores nothing.

    Exits 1 if a file is broken; warnings alone do not.
    """
    from loreboard.graph.importing.folder import check_together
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

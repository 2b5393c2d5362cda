"""`loreboard backup` and `loreboard restore`."""

from pathlib import Path

import click

from loreboard.cli.caller import counted
from loreboard.cli.options import home_option
from loreboard.cli.terminal import echo_plain
from loreboard.client.target import find_target
from loreboard.errors import Invalid
from loreboard.runtime.opening import settings_for
from loreboard.services.jobs import backups
from loreboard.settings import Settings

_file_argument = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
_database_option = click.option(
    "--database-url", metavar="URL", help="Use this PostgreSQL database.  [default: $LOREBOARD_DATABASE_URL]"
)


@click.command()
@_file_argument
@home_option
@_database_option
def backup(file: Path, home: Path | None, database_url: str | None) -> None:
    """Copy the whole database to FILE, while servers go on using it.

    FILE holds secrets, so only its owner can read it. An earlier backup of that name is replaced; no other file is.
    """
    made = backups.back_up(_settings(home, database_url), file)
    echo_plain(f"Backed up {counted(made.seq, 'write')} and all else to {made.place} ({file.stat().st_size:,} bytes)")


@click.command()
@_file_argument
@home_option
@_database_option
def restore(file: Path, home: Path | None, database_url: str | None) -> None:
    """Fill an empty home or PostgreSQL database from the backup FILE, all or nothing.

    To bring back one node, see `revert`.
    """
    settings = _settings(home, database_url)
    head = backups.restore(settings, file)
    place = "PostgreSQL" if settings.database_url else settings.home
    echo_plain(f"Restored {counted(head, 'write')} and all else into {place}")
    echo_plain("The first start rebuilds the search index and the git mirror.")


def _settings(home: Path | None, database_url: str | None) -> Settings:
    settings = settings_for(home, database_url=database_url)
    if not settings.database_url and (server := find_target(home).server):
        raise Invalid(
            f"you are working on the server {server}, but backups are made and restored where the database is. "
            "Run this on that machine, or name a database with --home or --database-url"
        )
    return settings

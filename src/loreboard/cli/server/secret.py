"""`loreboard secret`: the keys that cards use by name and never see."""

import sys
from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.runtime.opening import open_home
from loreboard.services.boards.sources import secrets
from loreboard.settings import Host


@click.group()
def secret() -> None:
    """Set, list and remove the secrets that board sources use."""


@secret.command("set")
@home_option
@click.argument("name")
@click.option("--host", required=True, type=Host.parse, metavar="HOST[:PORT]", help="The only host that it is sent to.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(secrets.METHODS, case_sensitive=False),
    help="Allow this besides GET. May be repeated.",
)
def set_(home: Path | None, name: str, host: Host, methods: tuple[str, ...]) -> None:
    """Store or replace a secret. Its value is read from standard input, or asked for."""
    if sys.stdin.isatty():
        value = click.prompt(f"Value of {name}", hide_input=True, err=True)
    else:
        value = sys.stdin.buffer.read(2 * secrets.MAX_SECRET_CHARS).decode("utf-8-sig", errors="replace")
    with open_home(home) as core:
        secrets.set_secret(core, name, value.strip(), host, methods)
    click.echo(f"Stored {name} for {host}. Cards use it as {{{{secret.{name}}}}}, in a URL or a header.")


@secret.command("list")
@home_option
def list_(home: Path | None) -> None:
    """List each secret's name, host and methods. Values are never shown."""
    with open_home(home) as core:
        for one in secrets.stored_secrets(core).values():
            click.echo(f"{one.name}\t{one.host}\t{','.join(one.methods)}")


@secret.command()
@home_option
@click.argument("name")
def remove(home: Path | None, name: str) -> None:
    """Remove a secret. Sources that use it fail from their next fetch."""
    with open_home(home) as core:
        secrets.remove_secret(core, name)
    click.echo(f"Removed {name}")

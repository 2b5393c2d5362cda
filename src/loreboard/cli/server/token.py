"""`loreboard token`: mint, list and revoke tokens on the server's own machine."""

from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_json, echo_plain
from loreboard.model.api.base import Nothing
from loreboard.model.api.tokens import RevokeToken
from loreboard.model.header import clip
from loreboard.runtime.opening import open_home
from loreboard.services.auth import identity, tokens


@click.group()
def token() -> None:
    """Mint, list and revoke tokens."""


@token.command()
@home_option
@click.option("--person", required=True, metavar="ID", help="The person node, such as person-ada.")
@click.option("--admin", is_flag=True, help="Also make this person an admin.")
@click.option("--name", default="", help="For the person node, if it is missing.")
@click.option("--email", default="", help="For the person node, if it is missing.")
@click.option("--expires", default="", metavar="30d|DATE", help="[default: never]")
@click.option("--read-only", is_flag=True, help="For CI and wall displays: it can read, and change nothing.")
@click.option("--label", default="", help="What it is for, as `token list` will show.")
def mint(home: Path | None, person: str, admin: bool, name: str, email: str, **options: str | bool) -> None:
    """Print a new token, and nothing else, on standard output."""
    with open_home(home) as core:
        minted = identity.enrol(core, person, admin=admin, name=name, email=email, **options)
        click.echo(minted.token)
        if not tokens.is_bound(core, person):
            echo_plain(f"{person} has no node yet, so the token is unbound. --name and --email create one.", err=True)
        elif clip(name or minted.name, 500) != minted.name or (email and email != minted.email):
            echo_plain(f"{person} already exists, so its name and e-mail are left as they are.", err=True)
        if minted.expired:
            echo_plain(f"The token has already expired ({minted.expires}).", err=True)


@token.command("list")
@home_option
@click.option("--json", "as_json", is_flag=True, help="Print what GET /v1/admin/tokens returns.")
def list_(home: Path | None, as_json: bool) -> None:
    """List the tokens that are not revoked."""
    with open_home(home) as core:
        listed = tokens.list_tokens(core, identity.OPERATOR, Nothing())
    if as_json:
        echo_json(listed.model_dump(mode="json"))
        return
    rows = [("HASH PREFIX", "PERSON", "EMAIL", "CREATED", "EXPIRES", "LAST USED", "ACCESS", "LABEL")]
    for one in listed.tokens:
        expires = f"{one.expires} (expired)" if one.expired else one.expires or "never"
        use = one.last_used or "never", "read-only" if one.read_only else "full", one.label or "-"
        rows.append((one.hash_prefix, one.person, one.email or "-", one.created, expires, *use))
    print_table(rows)


@token.command()
@home_option
@click.argument("hash_prefix")
def revoke(home: Path | None, hash_prefix: str) -> None:
    """Revoke the token with this hash prefix, as `token list` shows it."""
    with open_home(home) as core:
        revoked = tokens.revoke_token(core, identity.OPERATOR, RevokeToken.decode({"hash_prefix": hash_prefix}))
    click.echo(f"Revoked {revoked.hash_prefix}; OAuth grants revoked with it: {revoked.oauth_grants_revoked}")

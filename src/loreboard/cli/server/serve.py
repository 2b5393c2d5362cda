"""`loreboard serve`."""

import sys
from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.cli.server import logs
from loreboard.cli.server.listening import listen, run, url_of
from loreboard.runtime.core import Core
from loreboard.runtime.opening import open_core, settings_for
from loreboard.services.auth import identity, sessions
from loreboard.store.db.postgres_url import described

_DEFAULT_PORT = 8377


@click.command()
@home_option
@click.option(
    "--database-url",
    metavar="URL",
    help="Keep the data in this PostgreSQL database. Other users can read a command line, so give a URL that has a "
    "password as $LOREBOARD_DATABASE_URL.  [default: SQLite, in the home]",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, needs TLS or --public-url.")
@click.option("--port", type=click.IntRange(0, 65535), default=_DEFAULT_PORT, show_default=True, help="0 picks one.")
@click.option("--public-url", metavar="URL", help="The https address that people use, such as a proxy's.")
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", metavar="FILE", help="The certificate's private key.")
@click.option("--git-remote", metavar="URL", help="Push the git mirror to this repository, in the background.")
@click.option("--allow-host", multiple=True, metavar="HOST[:PORT]", help="Let cards fetch from this private address.")
def serve(home: Path | None, host: str, port: int, allow_host: tuple[str, ...], **exposure: str | None) -> None:
    """Serve the graph and the boards over REST and MCP."""
    settings = settings_for(home, allow_hosts=",".join(allow_host), **exposure)
    logs.start(settings)
    with listen(host, port, settings) as listener, open_core(settings) as core:
        if admin := identity.first_admin(core):
            click.echo(f"Keep this admin token for {admin.person}; it is not shown again:\n\n  {admin.token}\n")
        url = url_of(listener, tls=bool(settings.tls_cert))
        greeting = f"Loreboard is serving {settings.home} at {url}"
        greeting += f", as {settings.public_url}" if settings.public_url else ""
        greeting += f", from {described(settings.database)}" if isinstance(settings.database, str) else ""
        # The link makes its reader an admin, so keep it out of a team server's logs.
        if admin or not (settings.public_url or settings.tls_cert) or sys.stdout.isatty():
            greeting += _sign_in_line(core, settings.public_url or url)
        run(core, listener, greeting)


def _sign_in_line(core: Core, url: str) -> str:
    code = sessions.admin_link(core)
    return f"\nSign in, once, within {sessions.LINK_SECONDS // 60} minutes: {url}/sign-in?code={code}" if code else ""

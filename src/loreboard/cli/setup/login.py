"""`loreboard login` and `loreboard logout`."""

import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click

from loreboard.cli.terminal import echo_plain, open_page
from loreboard.client import oauth
from loreboard.client.project import is_user_home
from loreboard.client.remote import Remote
from loreboard.client.target import (
    LOGIN_FILE,
    LOGIN_LOCK,
    Login,
    Target,
    find_target,
    load_login,
    named_server,
    save_login,
)
from loreboard.client.transport import Transport
from loreboard.client.workspace import Workspace, fetch_directory
from loreboard.disk import locked
from loreboard.errors import Invalid, LoreError, Unreachable
from loreboard.paths import default_home

_SECONDS = 15


@click.command()
@click.argument("url", default="")
@click.option("--token", metavar="-", help="Paste a personal token, or pipe it in, instead of approving in a browser.")
@click.option("--allow-http", is_flag=True, envvar="LOREBOARD_ALLOW_HTTP", help="Send the token over plain http.")
@click.option("--browser/--no-browser", default=True, help="Open the approval page, when on a terminal.")
def login(url: str, token: str | None, allow_http: bool, browser: bool) -> None:
    """Sign in to the server at URL, and join this repository to it. With no URL, join the server you are signed in to.

    Commands and hooks work on the server in the repositories that it knows. Any other sends it nothing.
    """
    if url:
        _sign_in(url, token, allow_http, browser)
    elif token or load_login(default_home()) is None:
        raise click.UsageError("give the server's URL")
    if not find_target().saved:
        echo_plain("A *_SERVER or *_TOKEN variable is set, and wins over this login until you unset it.", err=True)
    workspace = Workspace(Path.cwd())
    if not workspace.needs_joining:
        return
    if not is_user_home(workspace.folder):
        echo_plain(f"Joined {workspace.root or workspace.folder} as the project {workspace.join()}.")
    echo_plain("Other repositories stay local, unless the server knows them or you run `loreboard login` in them.")


def _sign_in(url: str, token: str | None, allow_http: bool, browser: bool) -> None:
    if token not in (None, "-"):
        raise click.UsageError("give `--token -` and paste the token: an argument would stay in your shell's history")
    server, home = (url if "://" in url else f"https://{url}").strip().rstrip("/"), default_home()
    with closing(Transport(server, allow_http=allow_http)) as transport:
        tokens = (_pasted(), "") if token else oauth.sign_in(transport, partial(_show, server, browser))
    target = Target(home, server, tokens[0], allow_http)
    with closing(Remote(target)) as remote:
        me = remote.send("GET /v1/me", {}, seconds=_SECONDS)
        if not isinstance(me, dict) or "bound" not in me:
            raise Unreachable(f"{server} does not answer as a Loreboard server does")
        # Kept, so that a side project works even if the server is out of reach when it is first used.
        fetch_directory(target, remote, _SECONDS)
    with locked(home / LOGIN_LOCK, _SECONDS):
        earlier = _saved()
        by_name = bool(earlier and earlier.server == server and earlier.joins_by_name)
        save_login(home, Login(server, *tokens, allow_http, by_name))
    if earlier and earlier.refresh_token:
        with suppress(LoreError):
            oauth.revoke(earlier)
    echo_plain(f"Signed in to {server} as {me.get('name') or me.get('person')}.")


@click.command()
def logout() -> None:
    """Forget the saved login, and end it on the server."""
    home = default_home()
    if not (home / LOGIN_FILE).exists():
        echo_plain("There is no saved login.")
    else:
        with locked(home / LOGIN_LOCK, _SECONDS):
            saved = _saved()
            (home / LOGIN_FILE).unlink(missing_ok=True)
        echo_plain(f"Signed out of {saved.server}." if saved else "Removed a damaged login.")
        if saved:
            _end(saved)
    if named_server():
        echo_plain("A *_SERVER variable is set, so commands still work on that server.", err=True)


def _end(saved: Login) -> None:
    if not saved.refresh_token:
        echo_plain("The token itself has not been revoked, since it may be in use elsewhere.")
        return
    try:
        oauth.revoke(saved)
    except LoreError as error:
        advice = "To end it there, revoke the personal token that approved it"
        raise Unreachable(f"the login is gone from this machine, but not revoked: {error}. {advice}") from None


def _saved() -> Login | None:
    with suppress(Invalid):
        return load_login(default_home())
    return None


def _pasted() -> str:
    token: str = click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline(8192)
    if not token.strip():
        raise Invalid("no token was given")
    return token.strip().removeprefix("\ufeff")


def _show(server: str, browser: bool, page: str, code: str) -> None:
    echo_plain(f"Open {page} and approve the code {code}. Waiting…", err=True)
    echo_plain("Or press Ctrl-C, and give `--token -` to paste a token or pipe one in.", err=True)
    # The server names the page, and must not be able to start just any program's link.
    if browser and sys.stdin.isatty() and sys.stdout.isatty() and page.startswith((f"{server}/", "https://")):
        open_page(page)

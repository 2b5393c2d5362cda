"""Choose the graph that commands and hooks work on, a server's or the local home's, and keep the saved login."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from loreboard.disk import write_private
from loreboard.errors import Invalid
from loreboard.paths import default_home

PREFIXES = ("LOREBOARD", "SPOR", "SUBSTRATE")
LOGIN_FILE = "login.json"
LOGIN_LOCK = "login.lock"


class Login(NamedTuple):
    server: str
    token: str
    # Empty for a pasted token.
    refresh_token: str = ""
    allow_http: bool = False
    # Logins from before repositories were joined keep every project that the server has under a folder's name.
    joins_by_name: bool = True


class Target(NamedTuple):
    # In remote mode it holds only the login, the outbox and what hooks remember.
    home: Path
    # Empty in local mode.
    server: str = ""
    token: str = ""
    # The user lets the token travel unencrypted beyond this machine.
    allow_http: bool = False
    # The token is the saved login's, and so may be renewed.
    saved: bool = False

    def __repr__(self) -> str:
        return f"Target({self.server or str(self.home)!r})"


def find_target(home: Path | None = None) -> Target:
    """Return the given home, else the environment's server, else the saved login's, else the default home.

    This ignores the working folder. `Workspace.target` keeps a repository local until it has joined the login's server.
    """
    if home:
        return Target(home.expanduser().absolute())
    home, server = default_home(), named_server()
    saved = None if server and _named_token(server) else load_login(home)
    server = server or (saved.server if saved else "")
    if not server:
        return Target(home)
    # The Spor client sends its token over plain http, so whoever set its variable has accepted that.
    allow_http = _variable("LOREBOARD_ALLOW_HTTP") == "1" or server in map(_server, PREFIXES[1:])
    token = _named_token(server)
    if saved and saved.server == server:
        return Target(home, server, token or saved.token, allow_http or saved.allow_http, saved=not token)
    return Target(home, server, token, allow_http)


def named_server() -> str:
    """Return the server that the environment names, which beats a saved login."""
    return next(filter(None, map(_server, PREFIXES)), "")


def _named_token(server: str) -> str:
    # A token that was set beside another server's address is never sent to this one.
    # Nor is another product's token sent to the server of a saved login.
    prefixes = PREFIXES if named_server() else PREFIXES[:1]
    tokens = (_variable(f"{prefix}_TOKEN") for prefix in prefixes if _server(prefix) in ("", server))
    return next(filter(None, tokens), "")


def _server(prefix: str) -> str:
    return _variable(f"{prefix}_SERVER").rstrip("/")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def load_login(home: Path) -> Login | None:
    path = home / LOGIN_FILE
    try:
        saved = json.loads(path.read_bytes())
        login = Login(**{name: saved[name] for name in Login._fields if name in saved})
        if login.server and list(map(type, login)) == [str, str, str, bool, bool]:
            return login
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError):
        pass
    raise Invalid(f"{path} is damaged or cannot be read; run `loreboard login URL` again, or `loreboard logout`")


def save_login(home: Path, login: Login) -> None:
    write_private(home / LOGIN_FILE, json.dumps(login._asdict()))

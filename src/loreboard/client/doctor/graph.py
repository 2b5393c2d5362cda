"""Check that the graph exists, that this user can reach it, and that their writes arrive."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from loreboard.client import journal, outbox, socket_channel, sockets
from loreboard.client.channel import Channel, open_channel
from loreboard.client.doctor import Check
from loreboard.client.doctor.probes import INITIALIZE
from loreboard.client.project import ask_git
from loreboard.client.target import Target
from loreboard.errors import LoreError, Unauthorized
from loreboard.paths import database_url, has_database

SECONDS = 15
RECENT_SECONDS = 24 * 3600

Status = Mapping[str, Any]


def check_machine(target: Target) -> Iterator[Check]:
    yield Check("mode", "ok", f"remote, {target.server}" if target.server else f"local, {target.home}")
    if database_url() and not target.server:
        yield Check("database", "ok", "PostgreSQL, as LOREBOARD_DATABASE_URL says")
    yield Check("version", "ok", f"loreboard {version('loreboard')}, Python {platform.python_version()}")
    try:
        yield Check("git", "ok", ask_git(Path(), "--version").strip())
    except OSError as error:
        cause = "not on the PATH" if isinstance(error, FileNotFoundError) else str(error)
        yield Check("git", "broken", f"{cause}, so commits are not linked or mirrored", "install git")


def check_connection(target: Target) -> tuple[list[Check], Status | None]:
    """Return the connection's checks, and the graph's status if it could be read. A missing home is not created."""
    if not target.server and not has_database(target.home):
        return [], {"node_count": 0, "titles": [], "projects": {}}
    name = "server" if target.server else "home"
    try:
        with closing(open_channel(target)) as channel:
            me = channel.send("GET /v1/me", {}, seconds=SECONDS)
            status = channel.send("GET /v1/status", {"titles": True}, seconds=SECONDS)
            found = [_server(channel), _token(me)] if target.server else [_sharing(target.home)]
    except Unauthorized as error:
        return [Check("token", "broken", error.message, f"loreboard login {target.server}")], None
    except Exception as error:  # noqa: BLE001 - whatever is wrong, the other checks must still be shown
        remote = "start the server or correct the address; `loreboard logout` returns to the local home"
        fix = remote if target.server else f"check that {target.home} is yours to write, or restore it from a backup"
        if database_url() and not target.server:
            fix = "start PostgreSQL, or correct LOREBOARD_DATABASE_URL"
        return [Check(name, "broken", str(error).partition("\n")[0], fix)], None
    return [*found, _mirror(status["mirror"]), *_remote(status["mirror"].get("remote"))], status


def _sharing(home: Path) -> Check:
    with suppress(FileNotFoundError):
        if not sockets.folder_is_private():
            detail = f"{sockets.FOLDER} is not yours alone, so each hook and command opens the home"
            return Check("socket", "note", detail, "have that folder deleted, and restart the agent")
    caller = socket_channel.describe_caller(home)
    paths = socket_channel.sockets_of(home)
    refusals = {path.rpartition(".")[2]: socket_channel.refusal(path, caller) for path in paths}
    for process, refusal in sorted(refusals.items(), key=lambda entry: bool(entry[1])):
        if refusal == "":
            return Check("socket", "ok", f"process {process} has the home open, and answers hooks and commands")
        if refusal:
            detail = f"process {process} has the home open, but {refusal}, so hooks and commands are slower"
            return Check("socket", "note", detail, "restart that agent or server from this environment")
    return Check("socket", "ok", "no agent or server has the home open, so each hook and command opens it")


def _server(channel: Channel) -> Check:
    try:
        theirs = channel.send("POST /mcp", INITIALIZE, seconds=SECONDS)["result"]["serverInfo"]["version"]
    except (LoreError, KeyError) as error:
        return Check("server", "broken", f"/mcp does not answer: {error}", "have its proxy pass /mcp through")
    if theirs != version("loreboard"):
        return Check("server", "note", f"it runs version {theirs}", "upgrade whichever is older")
    return Check("server", "ok", f"it answers, and runs version {theirs}")


def _token(me: Mapping[str, Any]) -> Check:
    who = f"{me['name']} ({me['person']})"
    if me["read_only"]:
        return Check("token", "note", f"{who}, read-only, so captures are refused", "log in with a token that writes")
    return Check("token", "ok", who)


def _mirror(mirror: Mapping[str, Any]) -> Check:
    if mirror["error"]:
        fix = "no write is lost; mend the cause, or delete graph.git in the home and it is rebuilt"
        return Check("mirror", "broken", mirror["error"], fix)
    return Check("mirror", "ok", f"catching up; writes to go: {mirror['lag']}" if mirror["lag"] else "up to date")


def _remote(remote: Mapping[str, Any] | None) -> Iterator[Check]:
    if remote and remote["error"]:
        fix = "no write is lost; mend the cause on the server, which tries again within five minutes"
        yield Check("git remote", "broken", f"{remote['url']}: {remote['error']}", fix)
    elif remote:
        progress = f"writes to go: {remote['lag']}" if remote["lag"] else "up to date"
        yield Check("git remote", "ok", f"{remote['url']}; {progress}")


def check_contents(status: Status, project: str, option: str) -> Iterator[Check]:
    if knowledge_nodes(status):
        yield Check("graph", "ok", f"nodes: {status['node_count']}")
    else:
        fix = f'loreboard init{option}, loreboard import PATH{option}, or loreboard add "We chose X because Y."{option}'
        yield Check("graph", "note", "it is empty, so no prompt gets a digest yet", fix)
    yield Check("project", "ok", f"{project}; nodes in it: {status['projects'].get(project, 0)}")
    if broken := status.get("broken_files"):
        detail = f"{len(broken)} cannot be read, such as {broken[0]['file']}: {broken[0]['error']}"
        yield Check("nodes", "note", detail, "mend the files, and run loreboard import --update")


def knowledge_nodes(status: Status) -> list[Mapping[str, Any]]:
    """Return the nodes that hold knowledge, leaving out types such as people, which even a new server has."""
    return [node for node in status["titles"] if node["type"] not in ("person", "schema", "project", "repo", "lens")]


def check_outbox(target: Target) -> Iterator[Check]:
    waiting, dead = outbox.counts(target)
    if dead:
        detail = f"refused writes in {target.home / 'outbox' / 'dead'}: {dead}"
        fix = "`loreboard outbox list` says why; then `loreboard outbox retry`, or delete the files"
        yield Check("dead letters", "broken", detail, fix)
    if waiting:
        yield Check("outbox", "note", f"writes waiting: {waiting}", "loreboard outbox drain")
    else:
        yield Check("outbox", "ok", "empty")
    if failures := journal.recent(target.home, RECENT_SECONDS):
        detail = f"failures in the last day: {len(failures)}; last: {failures[-1]}"
        yield Check("journal", "note", detail, f"read {journal.path_in(target.home)}")
    else:
        yield Check("journal", "ok", "no failure in the last day")


def spor_home(status: Status) -> tuple[Path, int] | None:
    """Return the Spor client's graph folder and how many of its nodes are not here, if any."""
    named = os.environ.get("SPOR_HOME")
    if not named:
        return None
    folder = Path(named).expanduser().absolute()
    missing = {path.stem for path in (folder / "nodes").glob("*.md")} - {node["id"] for node in status["titles"]}
    return (folder, len(missing)) if missing else None

"""`loreboard outbox`: the writes that have not reached their server."""

import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.cli.terminal import echo_json, echo_plain
from loreboard.client import outbox as box
from loreboard.client.channel import open_channel
from loreboard.client.target import Target, find_target
from loreboard.disk import locked
from loreboard.errors import Conflict, Invalid, NotFound

_SECONDS = 120
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


@click.group(invoke_without_command=True)
@_json_option
@click.pass_context
def outbox(context: click.Context, as_json: bool) -> None:
    """List, send and retry the writes that have not reached their server."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)
    elif as_json:
        context.default_map = {context.invoked_subcommand: {"as_json": True}}


@outbox.command("list")
@home_option
@_json_option
def list_(home: Path | None, as_json: bool) -> None:
    """List what is waiting and what is dead, for every server."""
    spool, found = box.Spool(find_target(home)), []
    for state, folder in (("waiting", spool.folder), ("dead", spool.dead)):
        for path in sorted(folder.glob("[0-9]*.json")):
            with suppress(FileNotFoundError):
                found.append({"name": path.stem, "state": state, **_described(path)})
    if as_json:
        echo_json({"writes": found})
    elif not found:
        echo_plain("The outbox is empty.")
    for one in () if as_json else found:
        echo_plain(f"{one['name']}  {one['state']}  {one['route']}  {one['server'] or 'local'}")
        echo_plain(f"  {str(one['fields'])[:200]}")
        if one["error"]:
            echo_plain(f"  {one['error']}")


@outbox.command()
@home_option
@_json_option
def drain(home: Path | None, as_json: bool) -> None:
    """Send what is waiting. Exits 1 unless all of it arrived."""
    _drain(find_target(home), as_json)


@outbox.command()
@click.argument("names", nargs=-1)
@home_option
@_json_option
def retry(names: tuple[str, ...], home: Path | None, as_json: bool) -> None:
    """Send this server's dead writes again: those named, or else all."""
    target = find_target(home)
    spool = box.Spool(target)
    with locked(spool.lock, _SECONDS) as lock:
        if lock is None:
            raise Conflict("another process is still sending; try again")
        dead = {path.stem: path for path in spool.files(spool.dead)}
        if unknown := set(names) - dead.keys():
            raise NotFound(f"this server has no dead write named {min(unknown)}; see `loreboard outbox list`")
        for name in set(names or dead):
            dead[name].replace(spool.folder / dead[name].name)
    _drain(target, as_json)


def _drain(target: Target, as_json: bool) -> None:
    done = box.Drained(0, 0, 0)
    if box.counts(target)[0]:
        with closing(open_channel(target)) as channel:
            done = box.drain(target, channel, seconds=_SECONDS, eager=True)
    if as_json:
        echo_json(done._asdict())
    else:
        echo_plain(f"Sent {done.sent}; {done.waiting} waiting; {done.dead} refused.")
        if done.waiting:
            echo_plain(f"{target.server} is away, failing or has asked for a pause. Nothing is lost.", err=True)
        if done.dead:
            echo_plain("`loreboard outbox list` says why.", err=True)
    sys.exit(1 if done.waiting or done.dead else 0)


def _described(path: Path) -> dict[str, object]:
    try:
        return box.load_write(path)._asdict()
    except Invalid as error:
        return {"server": "?", "route": "?", "fields": {}, "key": "", "error": error.message}

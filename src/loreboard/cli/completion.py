"""`loreboard completion`, and the completers that offer ids to a shell."""

from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from loreboard.client.channel import open_channel
from loreboard.client.target import Target
from loreboard.client.workspace import Workspace
from loreboard.paths import has_database
from loreboard.store.id_prefixes import ids_starting

COMPLETION_SECONDS = 1
MAX_OFFERED = 500

_Finder = Callable[[Target, str], Iterable[str]]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and ids.

    \b
    bash, in ~/.bashrc:  eval "$(loreboard completion bash)"
    zsh, in ~/.zshrc:    eval "$(loreboard completion zsh)"
    fish, once:          loreboard completion fish > ~/.config/fish/completions/loreboard.fish
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "loreboard", "_LOREBOARD_COMPLETE", f"{shell}_source")


def _completer(find: _Finder) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
        try:
            target = Workspace(Path(), context.params.get("home"), seconds=COMPLETION_SECONDS).target
            # Completion must not create a home.
            found = find(target, start) if target.server or has_database(target.home) else ()
            # The shell types these for the user, so nothing but a plain name will do.
            return sorted(one for one in found if one.startswith(start) and _is_name(one))
        except Exception:  # noqa: BLE001 - a message would land in the line being typed
            return []

    return complete


def _is_name(text: str) -> bool:
    return text.replace("-", "").replace("_", "").isalnum()


def _fetch(target: Target, route: str, **fields: Any) -> Any:
    with closing(open_channel(target, fail_fast=True)) as channel:
        return channel.send(route, fields, seconds=COMPLETION_SECONDS)


@_completer
def node_ids(target: Target, start: str) -> Iterable[str]:
    if not target.server:
        return ids_starting(target.home, start, MAX_OFFERED)
    return (hit["id"] for hit in _fetch(target, "GET /v1/search", q=start, limit=MAX_OFFERED)["hits"])


def person_ids(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    people = node_ids(context, parameter, start if start.startswith("person-") else "person-")
    return [name for name in ("me", "none", *people) if name.startswith(start)]


@_completer
def node_types(target: Target, _start: str) -> Iterable[str]:
    return (kind["type"] for kind in _fetch(target, "GET /v1/schema")["node_types"])


@_completer
def edge_types(target: Target, _start: str) -> Iterable[str]:
    kinds = _fetch(target, "GET /v1/schema")["edge_types"]
    return (name for kind in kinds for name in (kind["type"], kind.get("inverse_label")) if name)


@_completer
def lens_ids(target: Target, _start: str) -> Iterable[str]:
    return (lens["id"] for lens in _fetch(target, "GET /v1/lenses")["lenses"])


@_completer
def board_ids(target: Target, _start: str) -> Iterable[str]:
    return (board["id"] for board in _fetch(target, "GET /api/boards")["boards"])


def _not_blank(_context: click.Context, _parameter: click.Parameter, given: str) -> str:
    if given is not None and not given.strip():
        raise click.BadParameter("it is empty")
    return given


node_argument = click.argument("node_id", metavar="ID", shell_complete=node_ids, callback=_not_blank)

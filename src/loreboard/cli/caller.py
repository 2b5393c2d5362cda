"""What the daily commands share: the channel, the outbox, `--json`, the project, and text from standard input."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import cached_property, wraps
from pathlib import Path
from typing import IO, Any

import click

from loreboard.cli.options import home_option
from loreboard.cli.terminal import echo_json, echo_plain
from loreboard.client import outbox
from loreboard.client.channel import Channel, open_channel
from loreboard.client.target import Target
from loreboard.client.workspace import Workspace
from loreboard.errors import Invalid, TooLarge

EXIT_NOTHING_TO_CLAIM, EXIT_SPOOLED = 3, 4
DRAIN_SECONDS = 1
INPUT_BYTES = 1024 * 1024

# To beads `-p 1` is a priority. Taken for a new project, it would hide the work from its own queue.
_BEADS_PRIORITIES = frozenset("01234")

Command = Callable[..., None]

_project_option = click.option("--project", "-p", default="", metavar="SLUG", help="[default: this folder's project]")


class Caller:
    """One command's channel and output. The channel opens on first use, so a usage error creates no home."""

    def __init__(self, workspace: Workspace, as_json: bool) -> None:
        self.workspace, self.as_json = workspace, as_json

    @cached_property
    def target(self) -> Target:
        if self.workspace.unjoined_server:
            self.note(f"Working locally: {unjoined(self.workspace)}.")
        return self.workspace.target

    @cached_property
    def channel(self) -> Channel:
        channel = click.get_current_context().with_resource(closing(open_channel(self.target)))
        if self.target.server:
            sent, _, dead = outbox.drain(self.target, channel, seconds=DRAIN_SECONDS)
            if sent:
                self.note(f"Delivered {counted(sent, 'write')} from the outbox.")
            if dead:
                echo_plain(f"warning: the server refused {counted(dead, 'spooled write')}; see doctor", err=True)
        return channel

    def path_in_project(self, given: str) -> str:
        """Return a path that was typed in this folder as the graph knows it: from the root of the checkout."""
        path = self.workspace.relative(given)
        if path is None:
            raise Invalid(f"{given} is outside this project's folder")
        return path

    def fetch(self, route: str, /, **fields: Any) -> Any:
        return self.channel.send(route, self._with_project(route, fields))

    def deliver(self, route: str, /, **fields: Any) -> Any:
        """Send a write through the outbox. If it cannot be delivered now, say so and exit."""
        reply = outbox.deliver(self.target, self.channel, route, self._with_project(route, fields))
        if reply is None:
            server = self.target.server
            if self.as_json:
                echo_json({"status": "spooled", "server": server})
            self.note(f"Not delivered to {server} yet. It is in the outbox, and the next command retries it.")
            sys.exit(EXIT_SPOOLED)
        return reply

    def _with_project(self, route: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Say in which project to look up an id from another tracker, such as bd-tggf."""
        if not route.partition(" ")[2].startswith(("/v1/nodes", "/v1/capture")):
            return fields
        named = fields.get("context", fields).get("project")
        return {**fields, "imported_in": named or self.workspace.project}

    def show(self, reply: Any, as_text: Callable[[Any], None]) -> None:
        (echo_json if self.as_json else as_text)(reply)

    def note(self, line: str) -> None:
        """Print a remark on standard error, unless the output is JSON."""
        if not self.as_json:
            echo_plain(line, err=True)

    def warn(self, warnings: Iterable[str | None]) -> None:
        for warning in filter(None, warnings):
            self.note(f"warning: {warning}")


def daily(command: Command) -> Command:
    """Add `--home` and `--json`, and pass a `Caller` first. Put it below the command's own options."""

    @click.option("--json", "as_json", is_flag=True, help="Print the reply as JSON.")
    @home_option
    @wraps(command)
    def run(home: Path | None, as_json: bool, **options: Any) -> None:
        command(Caller(Workspace(Path.cwd(), home), as_json), **options)

    return run


def in_project(command: Command) -> Command:
    """Add `--project` and `--all`, and pass a `project` that defaults to this folder's. Put it below `daily`."""

    @_project_option
    @click.option("--all", "everywhere", is_flag=True, help="Belong to no one project.")
    @wraps(command)
    def run(caller: Caller, project: str, everywhere: bool, **options: Any) -> None:
        caller.workspace.registers = True
        command(caller, project=_scope(caller, project, everywhere)["project"], **options)

    return run


def in_scope(command: Command) -> Command:
    """Add `--project` and `--all`, and pass the request's `project` and `scope` as `where`. Put it below `daily`."""

    @_project_option
    @click.option("--all", "everywhere", is_flag=True, help="Look in every project.")
    @wraps(command)
    def run(caller: Caller, project: str, everywhere: bool, **options: Any) -> None:
        command(caller, where=_scope(caller, project, everywhere), **options)

    return run


def _scope(caller: Caller, project: str, everywhere: bool) -> dict[str, str]:
    if everywhere and project:
        raise click.UsageError("give either --project or --all")
    if project in _BEADS_PRIORITIES and not caller.fetch("GET /v1/search", project=project, limit=1)["hits"]:
        raise click.UsageError(
            f"-p names a project, and there is none called {project}; for a priority, use --priority"
        )
    if everywhere or project:
        return {"project": project.strip().lower(), "scope": "all"}
    return {"project": caller.workspace.project, "scope": "project"}


def unjoined(workspace: Workspace) -> str:
    return f"this folder has not joined {workspace.unjoined_server}; `loreboard login` here joins it"


def limit_option(default: int, most: int) -> Callable[[Command], Command]:
    kind = click.IntRange(1, most)
    return click.option("--limit", "-n", type=kind, default=default, show_default=True, help="How many to list.")


def text_of(words: Sequence[str], what: str) -> str:
    """Join the words. With none, or with `-`, read standard input."""
    piped = list(words) == ["-"] or not (words or sys.stdin.isatty())
    text = read_text(sys.stdin.buffer) if piped else " ".join(words)
    if not text.strip():
        raise click.UsageError(f"give {what}, as arguments or on standard input")
    return text


def read_text(file: IO[bytes]) -> str:
    content = file.read(INPUT_BYTES + 1)
    if len(content) > INPUT_BYTES:
        raise TooLarge(f"{file.name} has more than {INPUT_BYTES} bytes")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Invalid(f"{file.name} is not UTF-8 text, at byte {error.start}") from None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

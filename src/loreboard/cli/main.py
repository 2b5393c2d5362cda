"""The table of commands, and the one place where errors become messages and exit codes."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from loreboard.cli.terminal import echo_json, echo_text
from loreboard.errors import Invalid, LoreError

_COMMANDS = {
    "Daily": {
        "search": ("daily.read:search", "Find nodes by words, id or path."),
        "brief": ("daily.read:brief", "Show what an agent is told about a prompt, node or project."),
        "why": ("daily.why:why", "List what governs a file or folder, and how that is known."),
        "review": ("daily.review:review", "List the decisions that a diff touches or may outdate."),
        "list": ("daily.listing:list_", "List work or other nodes, by status, label and more."),
        "get": ("daily.read:get", "Print a node."),
        "add": ("daily.write:add", "Record a decision, task, issue, rule or fact."),
        "edit": ("daily.edit:edit", "Change a node's fields, or open it in your editor."),
        "link": ("daily.edit:link", "Add an edge between two nodes."),
        "unlink": ("daily.edit:unlink", "Remove an edge."),
        "priority": ("daily.edit:priority", "Set a node's priority in the queue."),
        "triage": ("daily.edit:triage", "File or dismiss an unsorted capture."),
        "next": ("daily.queue:next_", "List the open work, or take the top of it."),
        "claim": ("daily.queue:claim", "Take a task, so that nobody else starts it."),
        "release": ("daily.queue:release", "Give a task back."),
        "comment": ("daily.comment:comment", "Leave a progress note on a node, or list its comments."),
        "done": ("daily.write:done", "Finish a task or answer a question, with a note."),
        "reopen": ("daily.edit:reopen", "Put finished work back in the queue."),
        "ask": ("daily.write:ask", "File a question for whoever knows."),
        "confirm": ("daily.confirm:confirm", "Say that a node still holds for its files, or repoint it."),
        "retract": ("daily.write:retract", "Stop a wrong node from reaching anyone."),
        "revert": ("daily.write:revert", "Undo a retraction, or go back to a version."),
        "history": ("daily.history:history", "List a node's versions, or what changed lately."),
        "blame": ("daily.history:blame", "List the nodes behind a commit."),
        "lens": ("daily.lens:lens", "List the saved views, or draw one."),
        "board": ("daily.board:board", "List, show, load and dump boards."),
        "sync": ("daily.sync:sync", "Update imported records, and link nodes to the code."),
        "export": ("daily.export:export", "Write the graph to a tarball or a folder."),
    },
    "Set-up": {
        "init": ("setup.init:init", "Set up this repository: import, link the code, connect."),
        "connect": ("setup.connect:connect", "Wire an agent host to the graph."),
        "import": ("setup.imports:import_", "Bring in decisions, issues, notes or a graph."),
        "validate": ("setup.imports:validate", "Check a graph folder, and store nothing."),
        "login": ("setup.login:login", "Sign in to a team's server, and join this repository."),
        "logout": ("setup.login:logout", "Go back to the local home."),
        "outbox": ("setup.outbox:outbox", "List, send and retry writes that have not arrived."),
        "whoami": ("daily.read:whoami", "Say who you are, and on which graph and project."),
        "doctor": ("setup.doctor:doctor", "Check that everything is wired up."),
        "completion": ("completion:completion", "Print the completion script for bash, zsh or fish."),
        "mcp": ("setup.mcp_and_hook:mcp", "Serve the MCP tools over stdio, for an agent host."),
        "hook": ("setup.mcp_and_hook:hook", "Answer an agent host's event."),
    },
    "Server": {
        "serve": ("server.serve:serve", "Serve REST, MCP and the web interface."),
        "demo": ("server.demo:demo", "Serve an invented team's graph and board."),
        "token": ("server.token:token", "Mint, list and revoke tokens."),
        "person": ("server.person:person", "Add, list and offboard people."),
        "redact": ("server.redact:redact", "Erase a secret or personal detail from history."),
        "secret": ("server.secret:secret", "Keep the secrets that cards use by name."),
        "backup": ("server.backup:backup", "Copy the whole database to a file, while serving."),
        "restore": ("server.backup:restore", "Fill an empty database from a backup."),
        "worker": ("server.worker:worker", "Do workflow steps for a server."),
    },
}


class LazyGroup(click.Group):
    """A group that imports a command only to run it. `sections` maps heading, then name, to ("module:name", help)."""

    def __init__(self, *, sections: Mapping[str, Mapping[str, tuple[str, str]]], **options: Any) -> None:
        super().__init__(**options)
        self._sections = sections
        self._entries = {name: entry for section in sections.values() for name, entry in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._entries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._entries:
            return None
        module, name = self._entries[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"loreboard.cli.{module}"), name)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(error.command_name, possibilities=self._entries, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, entries in self._sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name, line) for name, (_, line) in entries.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = (name for name in self._entries if name.startswith(incomplete))
        commands = [CompletionItem(name, help=self._entries[name][1]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)


class _Main(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        # Read here, because a usage error can come before the option is parsed.
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except click.UsageError as error:
            if not as_json:
                raise
            echo_json({"error": {"code": "usage", "message": error.format_message(), "details": []}}, err=True)
            sys.exit(error.exit_code)
        except UnicodeEncodeError as error:
            failure: LoreError = Invalid(f"some of the text cannot be written in {error.encoding}: {error.reason}")
        except OSError as error:
            failure = LoreError(str(error))
        except LoreError as error:
            failure = error
        if as_json:
            echo_json(failure.envelope(), err=True)
        else:
            echo_text(f"Error: {failure}", err=True)
        sys.exit(1)


@click.group(cls=_Main, sections=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="loreboard")
def main() -> None:
    """Shared memory for a team and its coding agents."""


if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

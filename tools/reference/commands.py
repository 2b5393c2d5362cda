"""Every command, as its `--help` has it."""

import inspect
from collections.abc import Iterator

import click

from loreboard.cli.main import main
from tools.reference.markdown import blocks, code, contents, fenced, plain, table

_INTRODUCTION = """# Commands

`loreboard COMMAND --help` says the same.
[Working from the terminal](../guides/terminal.md) covers daily use, JSON and exit codes."""
# Most commands take these, so they are explained once.
_COMMON = ("--home", "--json")


def page() -> str:
    root = click.Context(main, info_name="loreboard")
    found = list(_below(root))
    # The first command that has one of these gives its usual meaning.
    common: dict[str, tuple[str, str]] = {}
    for context in found:
        for name, record in _options(context).items():
            if name in _COMMON:
                common.setdefault(name, record)
    return blocks(
        _INTRODUCTION,
        contents(_name(context) for context in found if context.parent is root),
        "Two options mean the same wherever a command's first line shows them:",
        _option_table(list(common.values())),
        *(_section(context, common) for context in found),
    )


def _below(parent: click.Context) -> Iterator[click.Context]:
    if isinstance(parent.command, click.Group):
        for name in parent.command.list_commands(parent):
            if (command := parent.command.get_command(parent, name)) and not command.hidden:
                context = click.Context(command, parent, name)
                yield context
                yield from _below(context)


def _name(context: click.Context) -> str:
    return context.command_path.removeprefix("loreboard ")


def _options(context: click.Context) -> dict[str, tuple[str, str]]:
    options = (one for one in context.command.params if isinstance(one, click.Option))
    return {option.opts[0]: record for option in options if (record := _help(option, context))}


def _help(option: click.Option, context: click.Context) -> tuple[str, str] | None:
    # Click would also show an empty default, which stands for none.
    context.show_default = bool(option.default)
    return option.get_help_record(context)


def _option_table(records: list[tuple[str, str]]) -> str:
    return table(("Option", "Meaning"), ([code(form), plain(meaning)] for form, meaning in records))


def _section(context: click.Context, common: dict[str, tuple[str, str]]) -> str:
    options = _options(context)
    own = [record for record in options.values() if record not in common.values()]
    usage = [context.command_path, *context.command.collect_usage_pieces(context)[1:]]
    usage += [f"[{record[0]}]" for record in options.values() if record not in own] + ["[OPTIONS]"] * bool(own)
    paragraphs = inspect.cleandoc(context.command.help or "").split("\n\n")
    return blocks(
        f"{'#' * len(context.command_path.split())} {_name(context)}",
        code(" ".join(usage)),
        # Click leaves a paragraph that starts with \b as it is written.
        *(fenced(one.removeprefix("\b\n")) if one.startswith("\b") else plain(one) for one in paragraphs),
        _option_table(own),
    )

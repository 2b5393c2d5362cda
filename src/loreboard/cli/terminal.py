"""Printing what users wrote."""

import click


def echo_plain(line: str, *, err: bool = False) -> None:
    """A file's name and text must not reach the terminal as escape codes."""
    click.echo("".join(char if char.isprintable() else ascii(char)[1:-1] for char in line), err=err)

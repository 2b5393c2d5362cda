"""The `--home` option that every command takes."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from loreboard import memory
from loreboard.errors import Invalid
from loreboard.model.problems import describe
from loreboard.services.core import Core
from loreboard.settings import Settings

home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the data is kept.  [default: $LOREBOARD_HOME, else the platform's data folder]",
)


def settings_for(home: Path | None, allow_hosts: Sequence[str] = ()) -> Settings:
    try:
        given: dict[str, Any] = {"home": home, "allow_hosts": ",".join(allow_hosts)}
        return Settings(**{name: value for name, value in given.items() if value})
    except ValidationError as error:
        named = (problem.partition(":") for problem in describe(error))
        raise Invalid(*(f"LOREBOARD_{name.upper()}:{why}" for name, _, why in named)) from None


def open_home(home: Path | None, allow_hosts: Sequence[str] = ()) -> Core:
    # The graph lives as long as the process. Collecting while it loads, or ever scanning it, is wasted time.
    gc.disable()
    memory.use_one_arena()
    try:
        return Core(settings_for(home, allow_hosts))
    finally:
        gc.freeze()
        gc.enable()

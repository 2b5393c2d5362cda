"""Read the settings and open a home, for a command, a server or an embedded client."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from loreboard import memory
from loreboard.errors import Invalid
from loreboard.model.problems import describe
from loreboard.runtime import home_database
from loreboard.runtime.core import Core
from loreboard.settings import Settings


def settings_for(home: Path | None, **options: str | None) -> Settings:
    try:
        given: dict[str, Any] = {"home": home, **options}
        return Settings(**{name: value for name, value in given.items() if value})
    except ValidationError as error:
        named = (problem.partition(":") for problem in describe(error))
        raise Invalid(*(f"{_name_as_given(name, options)}:{why}" for name, _, why in named)) from None


def _name_as_given(setting: str, options: dict[str, str | None]) -> str:
    """Name a setting the way it was given."""
    if setting in options and (options[setting] or setting == "tls_key"):
        return "--allow-host" if setting == "allow_hosts" else f"--{setting.replace('_', '-')}"
    return f"LOREBOARD_{setting.upper()}"


def open_core(settings: Settings, *, fail_fast: bool = False) -> Core:
    home_database.check(settings)
    memory.tune_allocator()
    with memory.long_lived():
        core = Core(settings, fail_fast=fail_fast)
    home_database.remember(settings)
    return core


def open_home(home: Path | None) -> Core:
    return open_core(settings_for(home))

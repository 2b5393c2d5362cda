"""The limits page. Its text is limits.md here, where `{module.NAME}` or, for limits.py, `{NAME}` is a constant."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from string import Formatter
from typing import Any

from loreboard.cards.validation import COUNTS
from loreboard.settings import Settings

TEMPLATE = Path(__file__).with_suffix(".md")

# By the last word of a constant's name, largest first.
_UNITS = {
    "BYTES": {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10, "bytes": 1},
    "CHARS": {"characters": 1},
    "SECONDS": {"s": 1},
    "MS": {"days": 86_400_000, "ms": 1},
    "DAYS": {"days": 1},
}


class _Constants(Formatter):
    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[str, str]:
        module, _, name = field_name.rpartition(".")
        if name.isupper():
            value = getattr(import_module(f"loreboard.{module or 'limits'}"), name)
        else:
            value, _ = super().get_field(field_name, args, kwargs)
        units = _UNITS.get(name.rpartition("_")[2], {"": 1})
        unit = next((unit for unit, size in units.items() if value % size == 0), [*units][-1])
        return f"{value / units[unit]:,.10g} {unit}".strip(), name


def page() -> str:
    rate_limit = Settings.model_fields["rate_limit"].default
    return _Constants().format(TEMPLATE.read_text(encoding="utf-8"), counts=COUNTS, rate_limit=rate_limit)

"""A folder of cards: one JSON or YAML file each, and a list of their order."""

import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from loreboard import limits
from loreboard.disk import atomic_write
from loreboard.errors import Invalid
from loreboard.model.problems import quoted
from loreboard.model.values import Json, digest
from loreboard.store.files.card_yaml import read_yaml, write_yaml

# Indentation makes a file larger than its card.
CARD_FILE_BYTES = 8 * limits.CARD_BYTES
ORDER_FILE = ".card-order"

_FORMATS = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class CardFile(NamedTuple):
    path: Path
    # Has a text `id`, unless there is a fault.
    document: Json
    fault: str = ""


def read_folder(folder: Path) -> list[CardFile]:
    """Return the card files in their listed order, then any others by name."""
    order = folder / ORDER_FILE
    listed = order.read_text(encoding="utf-8-sig", errors="replace").splitlines() if order.is_file() else []
    places = {name: place for place, name in enumerate(listed)}
    paths = [path for path in folder.iterdir() if path.suffix.lower() in _FORMATS and not path.name.startswith(".")]
    return [_read(path) for path in sorted(paths, key=lambda path: (places.get(path.name, len(listed)), path.name))]


def format_of(path: Path) -> str:
    return _FORMATS[path.suffix.lower()]


def write_card(path: Path, document: Json) -> None:
    with atomic_write(path, fsync=None) as file:
        file.write(card_text(document, format_of(path)).encode())


def card_text(document: Json, form: str) -> str:
    if form == "yaml":
        return write_yaml(document)
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def read_card(text: str, form: str) -> Json:
    document = read_yaml(text) if form == "yaml" else _read_json(text)
    if not isinstance(document, dict) or not isinstance(document.get("id"), str):
        raise Invalid("not a card: it must hold one object, with an id that is text")
    return document


def write_order(folder: Path, paths: Sequence[Path]) -> None:
    with atomic_write(folder / ORDER_FILE, fsync=None) as file:
        file.write("".join(f"{path.name}\n" for path in paths).encode(errors="replace"))


class FreeNames:
    """Hands out file names that no file in a folder has, even where case and accents' encodings are not told apart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken = {_folded(path.name) for path in folder.iterdir()}

    def take(self, wanted: str, extension: str) -> Path:
        stem = re.sub(r"[^\w-]+", "-", wanted).lstrip("-")[:50].rstrip("-") or "card"
        plain = [] if _WINDOWS_DEVICE.fullmatch(stem) else [stem]
        marked = (f"{stem}-{digest([wanted, attempt])[:6]}" for attempt in itertools.count())
        names = (f"{one}.{extension}" for one in itertools.chain(plain, marked))
        name = next(name for name in names if _folded(name) not in self._taken)
        self._taken.add(_folded(name))
        return self._folder / name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKD", name).casefold()


def _read(path: Path) -> CardFile:
    try:
        return CardFile(path, _document(path))
    except Invalid as error:
        return CardFile(path, {}, error.message)
    except UnicodeDecodeError:
        return CardFile(path, {}, "not UTF-8 text; save it as UTF-8")
    except OSError as error:
        return CardFile(path, {}, f"cannot be read: {error.strerror}")


def _document(path: Path) -> Json:
    if not path.is_file():
        raise Invalid("not a regular file")
    if path.stat().st_size > CARD_FILE_BYTES:
        raise Invalid(f"a card's file may have at most {CARD_FILE_BYTES} bytes")
    return read_card(path.read_text(encoding="utf-8-sig"), format_of(path))


def _read_json(text: str) -> Any:
    """Parse JSON twice: orjson reads values as the server does, but only `json` shows a repeated key."""
    try:
        value = orjson.loads(text)
        json.loads(text, object_pairs_hook=_refuse_repeats)
    except json.JSONDecodeError as error:
        raise Invalid(f"line {error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise Invalid(f"a card may nest at most {limits.JSON_DEPTH} levels deep") from None
    return value


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Invalid(f"the key {quoted(key)} appears twice in one object")

"""Loads a board's cards from a folder or a built-in template, and dumps them to a folder.

A template is a folder that ships with the package, with its settings in a card called `settings`.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.resources import as_file
from importlib.resources import files as package_files
from pathlib import Path
from typing import NamedTuple

from loreboard.cards.card import Card, as_list, as_object
from loreboard.cards.patch import is_same
from loreboard.errors import Conflict, Invalid, NotFound, TooLarge
from loreboard.model.api.boards import CreateBoard
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import Json, read_path, with_path
from loreboard.runtime.core import Core
from loreboard.services.boards import saving
from loreboard.services.boards.live.board import Board, Removal
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.overview import create_board
from loreboard.services.boards.sources.secrets import stored_secrets
from loreboard.store.files import card_files
from loreboard.store.files.card_files import CardFile

_TEMPLATES = package_files("loreboard") / "board_templates"
SETTINGS = "card_data.settings"


class Outcome(NamedTuple):
    path: Path
    kind: str
    notes: tuple[str, ...] = ()


def load(core: Core, actor: Actor, board_id: str, folder: Path) -> Iterator[Outcome]:
    """Save each good file's card unless the board has it already. Cards without a file stay on the board."""
    files = card_files.read_folder(folder)
    if not files:
        raise Invalid(f"{folder} holds no cards: expected .json, .yaml or .yml files")
    return load_files(core, actor, board_id, files)


def load_files(core: Core, actor: Actor, board_id: str, files: list[CardFile]) -> Iterator[Outcome]:
    with suppress(Conflict):
        create_board(core, actor, CreateBoard(id=board_id))
    loader = _Loader(open_board(core, board_id), actor)
    for file in files:
        try:
            yield Outcome(file.path, loader.load(file))
        except (Invalid, TooLarge) as error:
            yield Outcome(file.path, "broken", tuple(error.details or [error.message]))


class _Loader:
    def __init__(self, board: Board, actor: Actor) -> None:
        self._board, self._actor = board, actor
        self._files: dict[str, Path] = {}
        # For each token, the place on the board of the last card loaded that provides it.
        self._places: dict[str, int] = {}

    def load(self, file: CardFile) -> str:
        if file.fault:
            raise Invalid(file.fault)
        saving.check_given(file.document)
        card = Card(file.document)
        first = self._files.setdefault(card.id, file.path)
        if first != file.path:
            raise Invalid(f"the id {quoted(card.id)} is also that of {first.name}")
        kind = self._save(card)
        self._places |= dict.fromkeys(card.provides, self._board.card(card.id).row.place)
        return kind

    def _save(self, card: Card) -> str:
        board, old = self._board, self._board.find(card.id)
        document = _with_attachments(saving.valid(board, card.document), old.card if old else None)
        if old is None or old.row.removed:
            kind = "created"
        elif any(self._places.get(token, 0) > old.row.place for token in card.provides):
            # The later of two producers supplies a token, and only registering again makes a card later.
            board.change(self._actor, card.id, lambda _: Removal(), action="deprecate")
            kind = "updated"
        elif is_same(old.card.document, document):
            return "unchanged"
        else:
            kind = "updated"
        merge = partial(_with_attachments, card.document)
        saving.replace(board, self._actor, card.id, card.document, merge, action="load", revives=kind == "updated")
        return kind


def _with_attachments(document: Json, stored: Card | None) -> Json:
    """Return a document that keeps the stored card's attachments in place. Its file may predate an upload."""
    files = stored.data.get("files") if stored else None
    if not files:
        return document
    known = {file["stored_name"] for file in files}
    more = [file for file in as_list(read_path(document, "card_data.files")) if file["stored_name"] not in known]
    return {**document, "card_data": {**document.get("card_data", {}), "files": files + more}}


def dump(core: Core, board_id: str, folder: Path, form: str | None) -> Iterator[Outcome]:
    """Write each card to the file that already holds it, or else to a new one. Other files are left alone."""
    board = open_board(core, board_id)
    folder.mkdir(parents=True, exist_ok=True)
    files = [file for file in card_files.read_folder(folder) if not file.fault]
    homes = {file.document["id"]: file for file in reversed(files)}
    names, order = card_files.FreeNames(folder), []
    for card, _ in board.cards():
        outcome = _dump_card(card, homes.get(card.id), form, names)
        order.append(outcome.path)
        yield outcome
    card_files.write_order(folder, order)
    for file in files:
        stored = board.find(file.document["id"])
        if stored and stored.row.removed and is_same(stored.card.document, file.document):
            # Otherwise the next load would bring the card back. Its history holds this very definition.
            file.path.unlink()
            yield Outcome(file.path, "deleted", ("its card was taken off the board",))
        elif stored is None or stored.row.removed:
            yield Outcome(file.path, "kept", ("the board has no such card, and a load would add it",))


def _dump_card(card: Card, file: CardFile | None, form: str | None, names: card_files.FreeNames) -> Outcome:
    if file and form in (None, card_files.format_of(file.path)):
        # Leaving it alone keeps the comments and layout of a file written by hand.
        if is_same(file.document, card.document):
            return Outcome(file.path, "unchanged")
        path = file.path
    else:
        path = names.take(file.path.stem if file else card.id, form or "json")
    card_files.write_card(path, card.document)
    if file and file.path != path:
        file.path.unlink()
    notes = ("it lists attachments, whose bytes stay on the server",) if card.data.get("files") else ()
    return Outcome(path, "written", notes)


def template_names() -> list[str]:
    return sorted(folder.name for folder in _TEMPLATES.iterdir() if folder.is_dir())


def load_template(
    core: Core, actor: Actor, board_id: str, name: str, settings: Mapping[str, str], secret: str
) -> Iterator[Outcome]:
    return load_files(core, actor, board_id, filled_template(core, board_id, name, settings, secret))


def read_template(name: str) -> list[CardFile]:
    if name not in template_names():
        raise NotFound(f"there is no template {quoted(name)}; there is {', '.join(template_names())}")
    with as_file(_TEMPLATES / name) as folder:
        return card_files.read_folder(folder)


def filled_template(core: Core, board_id: str, name: str, settings: Mapping[str, str], secret: str) -> list[CardFile]:
    """Return a template's cards, keeping the board's settings that are not given. Requests carry `secret`."""
    if secret and secret not in stored_secrets(core):
        raise Invalid(f"there is no secret named {quoted(secret)}; set it first with `loreboard secret set`")
    chosen = []
    for file in read_template(name):
        document = _with_secret(file.document, secret) if secret else file.document
        defaults = read_path(document, SETTINGS)
        if isinstance(defaults, dict):
            if unknown := sorted(settings.keys() - defaults.keys()):
                raise Invalid(f"{name} has no setting {quoted(unknown[0])}; it has {', '.join(defaults)}")
            document = with_path(
                document, SETTINGS, defaults | _current_settings(core, board_id, document["id"]) | {**settings}
            )
        chosen.append(file._replace(document=document))
    return chosen


def _current_settings(core: Core, board_id: str, card_id: str) -> Json:
    try:
        return as_object(read_path(open_board(core, board_id).card(card_id).card.document, SETTINGS))
    except NotFound:
        return {}


def _with_secret(document: Json, secret: str) -> Json:
    """Add a header with the secret to each `urls` source. A setting cannot hold it, as data cannot name one."""
    for number, source in enumerate(document.get("source_defs", [])):
        if "urls" in source:
            header = f"source_defs.{number}.urls.headers.Authorization"
            document = with_path(document, header, f"Bearer {{{{secret.{secret}}}}}")
    return document

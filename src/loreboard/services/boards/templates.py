"""Lists the built-in templates, and creates a board from one."""

from loreboard.cards.card import as_list, as_object
from loreboard.cards.status import title_of
from loreboard.errors import Invalid
from loreboard.model.api import boards as api
from loreboard.model.api.base import Nothing
from loreboard.model.api.boards import Data
from loreboard.model.node import Actor
from loreboard.model.values import Json, read_path
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.services.boards import folders, saving
from loreboard.services.boards.overview import board_id_for, create_board
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(api.LIST_TEMPLATES)
def list_templates(_core: Core, _actor: Actor, _request: Nothing) -> Data:
    return Data(data={"ok": True, "templates": [_described(name) for name in folders.template_names()]})


@handles(api.CREATE_FROM_TEMPLATE)
def create_from_template(core: Core, actor: Actor, request: api.CreateFromTemplate) -> Data:
    board_id = board_id_for(request.id)
    files = folders.filled_template(core, board_id, request.template, request.settings, request.secret)
    # Checked first, so that a refusal leaves no half-made board.
    for file in files:
        issues = [file.fault] if file.fault else saving.card_issues(core, board_id, file.document)
        if issues:
            raise Invalid(f"{file.path.name}: {issues[0]}")
    # A retry must not be told of success before the cards are in.
    with idempotency.unkeyed():
        created = create_board(core, actor, request)
    for outcome in folders.load_files(core, actor, board_id, files):
        if outcome.notes:
            raise Invalid(f"the board was created, but {outcome.path.name} was refused: {outcome.notes[0]}")
    return created


def _described(name: str) -> Json:
    cards = [file.document for file in folders.read_template(name)]
    return {
        "name": name,
        "cards": [title_of(card) for card in cards],
        "settings": [setting for card in cards for setting in _settings(card)],
        "takes_secret": any("urls" in source for card in cards for source in card.get("source_defs", [])),
    }


def _settings(card: Json) -> list[Json]:
    """Return a card's settings, each with the title that the card's own form gives it."""
    forms = (read_path(element, "data.fields.properties") for element in as_list(read_path(card, "view.elements")))
    titles = {name: as_object(field).get("title") for form in forms for name, field in as_object(form).items()}
    defaults = as_object(read_path(card, folders.SETTINGS))
    return [{"name": name, "title": titles.get(name) or name, "default": value} for name, value in defaults.items()]

"""The boards that ship with the package, each a folder of cards with its settings in a card called `settings`."""

from collections.abc import Iterator, Mapping
from importlib.resources import as_file, files

from loreboard.cards.card import as_object
from loreboard.errors import Invalid, NotFound
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import Json, read_path, with_path
from loreboard.runtime.core import Core
from loreboard.services.boards import folders
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.sources.secrets import stored_secrets
from loreboard.store.files import card_files

_ROOT = files("loreboard") / "board_templates"
_SETTINGS = "card_data.settings"


def names() -> list[str]:
    return sorted(folder.name for folder in _ROOT.iterdir() if folder.is_dir())


def load(
    core: Core, actor: Actor, board_id: str, name: str, settings: Mapping[str, str], secret: str
) -> Iterator[folders.Outcome]:
    """Load a template, keeping the board's settings that are not given. Requests carry `secret` as a bearer token."""
    if secret and secret not in stored_secrets(core):
        raise Invalid(f"there is no secret named {quoted(secret)}; set it first with `loreboard secret set`")
    with as_file(_ROOT / name) as folder:
        cards = card_files.read_folder(folder)
    chosen = []
    for file in cards:
        document = _with_secret(file.document, secret) if secret else file.document
        defaults = read_path(document, _SETTINGS)
        if isinstance(defaults, dict):
            if unknown := sorted(settings.keys() - defaults.keys()):
                raise Invalid(f"{name} has no setting {quoted(unknown[0])}; it has {', '.join(defaults)}")
            document = with_path(document, _SETTINGS, defaults | _kept(core, board_id, document["id"]) | {**settings})
        chosen.append(file._replace(document=document))
    return folders.load_files(core, actor, board_id, chosen)


def _kept(core: Core, board_id: str, card_id: str) -> Json:
    try:
        return as_object(read_path(open_board(core, board_id).card(card_id).card.document, _SETTINGS))
    except NotFound:
        return {}


def _with_secret(document: Json, secret: str) -> Json:
    """Add a header with the secret to each `urls` source. A setting cannot hold it, as data cannot name one."""
    for number, source in enumerate(document.get("source_defs", [])):
        if "urls" in source:
            header = f"source_defs.{number}.urls.headers.Authorization"
            document = with_path(document, header, f"Bearer {{{{secret.{secret}}}}}")
    return document

from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.services.boards.board import Board


def send(board: Board, actor: Actor, card_id: str, payload: Json) -> None:
    """The `chat-send` action."""
    raise NotImplementedError

from loreboard.model.values import Json
from loreboard.services.boards.board import Board


def histories(board: Board) -> Json:
    """Return the snapshot's `cardChatsByCardId`."""
    return {}

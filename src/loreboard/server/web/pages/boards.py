"""A board's cards, laid out and live."""

from starlette.responses import HTMLResponse, Response

from loreboard.model.api.boards import LIST_BOARDS
from loreboard.server.web.board_cards import drawn
from loreboard.server.web.board_stream import card_stream
from loreboard.server.web.routing import Visit, page
from loreboard.server.web.templating import HEADERS
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.view_models import faces

# The page comes with these, and its stream brings the rest.
FIRST_CARDS = 36

page("/boards/{board}/live")(card_stream)


@page("/boards/{board}")
def board_page(visit: Visit) -> Response:
    board, editable = open_board(visit.core, visit["board"]), not visit.actor.credential.read_only
    label = next(one["label"] for one in visit.call(LIST_BOARDS).data["boards"] if one["id"] == board.id)
    cards = [drawn(board, face, editable=editable) for face in faces(board)[:FIRST_CARDS]]
    return visit.show("boards/board", section="Boards", board=board.id, label=label, cards=cards)


@page("/boards/{board}/live/{card_id}")
def one_card(visit: Visit) -> Response:
    board, editable = open_board(visit.core, visit["board"]), not visit.actor.credential.read_only
    cards = (drawn(board, face, editable=editable) for face in faces(board, [visit["card_id"]]))
    return HTMLResponse("".join(cards), headers=HEADERS)

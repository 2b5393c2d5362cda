from loreboard.cards.card import Card
from loreboard.model.values import Json


def rendered_view(card: Card, namespaces: Json) -> Json:
    return {"layout": None, "features": None, "elements": []}

"""Which card feeds which, by the tokens they provide and require."""

from collections import deque
from collections.abc import Collection, Iterable

from loreboard.cards.card import Card

# Every card on a cycle repeats its path.
_MAX_PATH_LENGTH = 40


class Wiring:
    def __init__(self) -> None:
        self.cards: dict[str, Card] = {}
        # For each card on a cycle, a path that leads from a card back to itself.
        self.cycles: dict[str, list[str]] = {}
        self._places: dict[str, int] = {}
        # In the order of their places.
        self._producers: dict[str, tuple[str, ...]] = {}
        self._consumers: dict[str, set[str]] = {}

    def supplier(self, token: str) -> str | None:
        """Return the last registered card that provides the token, or else a card of that id that provides none."""
        if producers := self._producers.get(token):
            return producers[-1]
        return token if token in self.cards and not self.cards[token].provides else None

    def suppliers(self, card_id: str) -> list[str]:
        return [found for token in self.cards[card_id].requires if (found := self.supplier(token)) is not None]

    def contested(self, card_id: str) -> dict[str, tuple[str, ...]]:
        """Return the card's tokens, provided or required, that several cards provide, with those cards in order."""
        card = self.cards[card_id]
        return {token: found for token in (*card.provides, *card.requires) if len(found := self.providers(token)) > 1}

    def providers(self, token: str) -> tuple[str, ...]:
        return self._producers.get(token, ())

    def names(self) -> set[str]:
        """Return every card's id, and every token that is provided or required."""
        return {*self.cards, *self._producers, *self._consumers}

    def is_required(self, token: str) -> bool:
        return token in self._consumers

    def consumers(self, card_id: str) -> set[str]:
        supplied = [token for token in _offers(self.cards[card_id]) if self.supplier(token) == card_id]
        return {one for token in supplied for one in self._consumers.get(token, ())}

    def downstream(self, card_ids: Iterable[str], known: Collection[str] = ()) -> set[str]:
        """Return these cards and all that depend on them, not going on through any that are `known`."""
        found = set(card_ids)
        frontier = list(found)
        while frontier:
            new = [one for one in self.consumers(frontier.pop()) if one not in found and one not in known]
            found.update(new)
            frontier += new
        return found

    def replace(self, card_id: str, card: Card | None, place: int = 0) -> set[str]:
        """Add, change or remove a card. If its wiring changes, return the tokens that it offers or offered."""
        old = self.cards.pop(card_id, None)
        if card:
            self.cards[card_id] = card
        if old and card and self._places[card_id] == place and _links(old) == _links(card):
            return set()
        self._places[card_id] = place
        if old:
            for token in old.provides:
                self._set_providers(token, [one for one in self._producers[token] if one != card_id])
            _unlist(self._consumers, old.requires, card_id)
        if card:
            for token in card.provides:
                self._set_providers(token, [*self.providers(token), card_id])
            for token in card.requires:
                self._consumers.setdefault(token, set()).add(card_id)
        else:
            del self._places[card_id]
            self.cycles.pop(card_id, None)
        return {token for one in (old, card) if one for token in _offers(one)}

    def requirers(self, tokens: Iterable[str]) -> set[str]:
        return {one for token in tokens for one in self._consumers.get(token, ())}

    def find_cycles(self, card_ids: set[str]) -> None:
        """Work out `cycles` again for these cards, which must include all that depend on them."""
        waits = {one: len(card_ids.intersection(self.suppliers(one))) for one in card_ids}
        free = [one for one, count in waits.items() if not count]
        while free:
            card_id = free.pop()
            del waits[card_id]
            for one in self.consumers(card_id):
                waits[one] -= 1
                if not waits[one]:
                    free.append(one)
        for card_id in card_ids:
            self.cycles.pop(card_id, None)
        # What could not be put in order is on a cycle, or after one.
        for card_id in sorted(waits):
            if card_id not in self.cycles and (path := self._cycle_from(card_id)):
                self.cycles |= dict.fromkeys(path, path if len(path) <= _MAX_PATH_LENGTH else _shortened(path))

    def _set_providers(self, token: str, card_ids: list[str]) -> None:
        self._producers[token] = tuple(sorted(card_ids, key=self._places.__getitem__))
        if not card_ids:
            del self._producers[token]

    def _cycle_from(self, start: str) -> list[str]:
        came_from: dict[str, str] = {}
        frontier = deque([start])
        while frontier and start not in came_from:
            card_id = frontier.popleft()
            for one in sorted(self.consumers(card_id).difference(came_from)):
                came_from[one] = card_id
                frontier.append(one)
        path = [start] if start in came_from else []
        while path and (len(path) == 1 or path[-1] != start):
            path.append(came_from[path[-1]])
        return path[::-1]


def _shortened(path: list[str]) -> list[str]:
    half = _MAX_PATH_LENGTH // 2
    return [*path[:half], f"… {len(path) - 2 * half} more", *path[-half:]]


def _links(card: Card) -> tuple[list[str], list[str]]:
    return card.requires, list(card.provides)


def _offers(card: Card) -> Iterable[str]:
    return card.provides or [card.id]


def _unlist(index: dict[str, set[str]], tokens: Iterable[str], card_id: str) -> None:
    for token in tokens:
        index[token].remove(card_id)
        if not index[token]:
            del index[token]

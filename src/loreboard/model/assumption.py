"""What a decision assumes, as its header says it, and what a card says of that."""

from typing import NamedTuple, Self

from loreboard.model.header import Value
from loreboard.model.node import Node

# The header fields, in the order of `Assumption`'s own.
FIELDS = ("assumes_board", "assumes_card", "assumes_value", "assumes_figure", "assumes")
# When someone last said that the decision stands, whatever the card says.
CONFIRMED_AT = "assumes_confirmed"
# The `check` of the finding that a false assumption files.
CHECK = "assumption"


class Assumption(NamedTuple):
    board: str
    card: str
    # Dot paths in the card: of the boolean, and of the figure to quote. With no figure, one is chosen.
    value: str
    figure: str = ""
    # What the boolean means, in the author's words.
    text: str = ""

    @classmethod
    def of(cls, node: Node) -> Self | None:
        if node.type != "decision" or FIELDS[0] not in node.extra:
            return None
        found = cls(*map(node.text, FIELDS))
        return found if found.board and found.card and found.value else None

    @property
    def words(self) -> str:
        return self.text or f"{self.value.removeprefix('computed_values.')} on the card {self.card}"

    def header(self) -> dict[str, Value | None]:
        return {key: value or None for key, value in zip(FIELDS, self, strict=True)}


class Reading(NamedTuple):
    """What a card says of an assumption now."""

    # None if that is unknown.
    holds: bool | None
    # If it is false, the figure, such as `"Failed, %" is 2.3`. If it is unknown, why.
    detail: str = ""

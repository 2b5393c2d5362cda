from typing import NamedTuple

from loreboard.model.node import Node


class Progress(NamedTuple):
    in_flight: int
    awaits_approval: bool


def progress(run: Node) -> Progress:
    return Progress(0, False)

from loreboard.model.node import Actor
from loreboard.services.core import Core


def record(core: Core, actor: Actor, node_id: str, *, own_work: bool = False) -> None:
    pass


def flush(core: Core) -> None:
    pass


def active_nodes(core: Core, days: int) -> set[str]:
    return set()

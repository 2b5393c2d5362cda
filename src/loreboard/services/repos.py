from loreboard.model.node import Actor
from loreboard.services.core import Core


def learn_fingerprints(core: Core, actor: Actor, slug: str, fingerprints: str) -> None:
    pass

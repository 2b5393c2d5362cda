from loreboard.services.core import Core


def sweep(core: Core) -> object:
    return None

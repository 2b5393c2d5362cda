from sqlalchemy import Connection

from loreboard.services.core import Core


def release_all(core: Core, connection: Connection, person: str) -> list[str]:
    """Drop every lease that a person holds, in the caller's write transaction. Return the nodes' ids."""
    return []

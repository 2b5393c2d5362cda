"""Programs that talk to a server, or work on a home without one. `Client` is the public part."""

# Not from `typing`, which a relayed hook does without.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from loreboard.client.typed import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    # Hooks import this package, and cannot afford the typed client's models.
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from loreboard.client.typed import Client

    return Client

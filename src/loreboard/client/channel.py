"""One interface for calling operations, on a server or on the local home. It is light enough for hooks to import."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from loreboard import memory
from loreboard.client.target import Target

Fields = Mapping[str, Any]


class Channel(Protocol):
    """Calls operations by their declared route, such as "POST /v1/nodes/{id}/renew". Failures are `LoreError`s."""

    def send(self, route: str, fields: Fields, *, seconds: float = ..., key: str = "") -> Any:
        """Return the reply's JSON. A write that is sent again with the same `key` is applied once."""

    def download(self, route: str, fields: Fields) -> Iterator[bytes]: ...

    def close(self) -> None: ...


def open_channel(target: Target, *, fail_fast: bool = False) -> Channel:
    """Return a `Remote` or a `Local` channel for the target.

    A `fail_fast` local channel never creates, migrates or reindexes a home, nor waits for its mirror. Where it would
    have to, it raises `NotReady` and has a background process do the work.
    """
    if target.server:
        from loreboard.client.remote import Remote

        return Remote(target)
    # Importing makes many objects and no garbage.
    with memory.long_lived():
        from loreboard.client.local import Local

        return Local(target.home, fail_fast=fail_fast)

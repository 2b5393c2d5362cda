"""One interface for calling operations, on a server or on the local home. It is light enough for hooks to import."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from loreboard import memory
from loreboard.client.target import Target

if TYPE_CHECKING:
    from loreboard.client.local import Local

Fields = Mapping[str, Any]


class Channel(Protocol):
    """Calls operations by their declared route, such as "POST /v1/nodes/{id}/renew". Failures are `LoreError`s."""

    def send(self, route: str, fields: Fields, *, seconds: float = ..., key: str = "") -> Any:
        """Return the reply's JSON. A write that is sent again with the same `key` is applied once."""

    def download(self, route: str, fields: Fields) -> Iterator[bytes]: ...

    def close(self) -> None: ...


class Opener(Protocol):
    """`open_channel`, or what a process that has the home open uses in its place."""

    def __call__(self, target: Target, *, fail_fast: bool = False) -> Channel: ...


def open_channel(target: Target, *, fail_fast: bool = False) -> Channel:
    """Return a channel to the target's server, or to a process that has its home open, or else open the home.

    A `fail_fast` local channel never creates, migrates or reindexes a home, nor waits for its mirror. Where it would
    have to, it raises `NotReady` and has a background process do the work.
    """
    if target.server:
        from loreboard.client.remote import Remote

        return Remote(target)
    from loreboard.client.socket_channel import SocketChannel, sockets_of

    sockets, open_home = sockets_of(target.home), partial(_open_home, target.home, fail_fast=fail_fast)
    return SocketChannel(target.home, sockets, open_home, fail_fast=fail_fast) if sockets else open_home()


def _open_home(home: Path, *, fail_fast: bool) -> "Local":
    # Importing makes many objects and no garbage.
    with memory.long_lived():
        from loreboard.client.local import Local

        return Local(home, fail_fast=fail_fast)

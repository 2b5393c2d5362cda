"""An HTTP transport for addresses that users choose: it connects only to public ones, and to listed hosts.

The check is made where the socket is opened, so no redirect, odd spelling or second DNS answer gets round it.
It uses no proxy, since a proxy would do the resolving.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpcore2
import httpx2

from loreboard.settings import Host

Resolver = Callable[[str], Awaitable[list[str]]]

# For each of a host's addresses, so that one that drops packets leaves time for the next.
CONNECT_SECONDS = 10

_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
# Some Python versions call these global. The last is Azure's host agent.
_NOT_PUBLIC = [ip_network(one) for one in "192.0.0.0/24 192.88.99.0/24 2002::/16 3fff::/20 168.63.129.16/32".split()]

# Threads of their own, so that a slow DNS server holds up nothing else.
_RESOLVERS = ThreadPoolExecutor(16, thread_name_prefix="resolver")


class AddressRefused(httpx2.ConnectError):
    pass


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            address = IPv4Address(address.packed[-4:])
        elif address not in _IPV6_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in one for one in _NOT_PUBLIC)


async def _look_up(host: str) -> list[str]:
    found = await asyncio.wrap_future(_RESOLVERS.submit(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM))
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Sends requests to allowed addresses only. Raises `AddressRefused`, or another `httpx2.TransportError`."""

    def __init__(
        self,
        allowed: Sequence[Host],
        resolve: Resolver = _look_up,
        network: httpcore2.AsyncNetworkBackend | None = None,
    ) -> None:
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=httpx2.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=32,
            keepalive_expiry=4,
            network_backend=_GuardedNetwork(allowed, resolve, network or httpcore2.AnyIOBackend()),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        sent = httpcore2.Request(
            request.method,
            target,
            headers=request.headers.raw,
            content=await request.aread(),
            extensions=request.extensions,
        )
        with _as_transport_errors():
            reply = await self._pool.handle_async_request(sent)
        return httpx2.Response(reply.status, headers=reply.headers, stream=_Body(reply), extensions=reply.extensions)

    async def aclose(self) -> None:
        await self._pool.aclose()


class _GuardedNetwork(httpcore2.AsyncNetworkBackend):
    def __init__(self, allowed: Sequence[Host], resolve: Resolver, network: httpcore2.AsyncNetworkBackend) -> None:
        self._allowed, self._resolve, self._network = allowed, resolve, network

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.AsyncNetworkStream:
        try:
            addresses = await self._resolve(host)
        except (OSError, UnicodeError):
            raise httpx2.ConnectError(f"the host name {host} was not found") from None
        failure: Exception = AddressRefused(
            f"{host} is a private or local address; the operator can allow it with --allow-host {Host(host, port)}"
        )
        for address in addresses:
            if is_public(address) or any(one.covers(host, port) or one.covers(address, port) for one in self._allowed):
                try:
                    return await self._network.connect_tcp(address, port, CONNECT_SECONDS)
                except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                    failure = httpx2.ConnectError(f"{Host(host, port)} did not accept a connection")
        raise failure


class _Body(httpx2.AsyncByteStream):
    def __init__(self, reply: httpcore2.Response) -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_transport_errors():
            async for chunk in self._reply.aiter_stream():
                yield chunk

    async def aclose(self) -> None:
        await self._reply.aclose()


@contextmanager
def _as_transport_errors() -> Iterator[None]:
    try:
        yield
    except (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException, OSError) as error:
        raise httpx2.TransportError(f"the connection failed: {str(error) or type(error).__name__}") from error

"""Checks on the redirect URIs that clients register and ask for."""

import re
from collections.abc import Sequence
from urllib.parse import urlencode

from pydantic import AnyUrl

from loreboard.services.oauth.protocol import OAuthError, normal_url

REDIRECT_URIS = 10
REDIRECT_URI_CHARS = 512

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
# Schemes that run script, read files, cross a network in the clear, or hand the address to another program or site.
_DANGEROUS = re.compile(
    r"javascript|vbscript|livescript|data|blob|about|file|filesystem|view-source|jar|res|resource|content|mhtml|mk"
    r"|[st]?ftps?|wss?|gopher|telnet|ssh|smb|nfs|afp|ldaps?|mailto|tel|sms|intent|android-app|shell|search|search-ms"
    r"|chrome|edge|devtools|googlechromes?|microsoft-edge|x-safari-https?|ms-.*|web\+.*"
)


def registrable(uris: Sequence[AnyUrl]) -> list[str]:
    if not 0 < len(uris) <= REDIRECT_URIS:
        raise OAuthError("invalid_redirect_uri", f"give 1 to {REDIRECT_URIS} redirect_uris")
    normal = [AnyUrl(str(uri)) for uri in uris]
    for number, uri in enumerate(normal):
        if problem := _problem(uri):
            raise OAuthError("invalid_redirect_uri", f"redirect_uris.{number}: {problem}")
    return list(map(str, normal))


def chosen(asked: str | None, registered: Sequence[str]) -> AnyUrl:
    """Return the registered URI to redirect to. Loopback ones match on any port, as native apps take a free one."""
    if asked is None and len(registered) > 1:
        raise OAuthError("invalid_request", "redirect_uri is required, because this client has several")
    uri = normal_url(asked or registered[0])
    if uri is None or _problem(uri) or _identity(uri) not in [_identity(AnyUrl(one)) for one in registered]:
        raise OAuthError("invalid_request", "redirect_uri is not one that this client registered")
    return uri


def is_loopback(uri: AnyUrl) -> bool:
    return uri.scheme in ("http", "https") and uri.host in _LOOPBACK


def destination(uri: AnyUrl) -> str:
    """Return the part that says who gets the code. For a private scheme that is the scheme, whatever the host."""
    return str(uri).split("/")[2] if uri.scheme in ("http", "https") else f"{uri.scheme}:"


def with_query(uri: AnyUrl, fields: dict[str, str]) -> str:
    return f"{uri}{'?' if uri.query is None else '&'}{urlencode(fields)}"


def _identity(uri: AnyUrl) -> object:
    return (uri.scheme, uri.host, uri.path, uri.query) if is_loopback(uri) else str(uri)


def _problem(uri: AnyUrl) -> str:
    if len(str(uri)) > REDIRECT_URI_CHARS:
        return f"it may have at most {REDIRECT_URI_CHARS} characters"
    if uri.fragment is not None or uri.username or uri.password:
        return "it may not have a fragment, a user name or a password"
    if uri.scheme == "http" and not is_loopback(uri):
        return "use https, or http only on localhost, 127.0.0.1 or [::1]"
    if _DANGEROUS.fullmatch(uri.scheme):
        return "that scheme is unsafe; use https, a loopback address or the app's own scheme"
    return ""

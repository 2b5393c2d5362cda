"""The client's side of OAuth: signing in as a device, renewing the saved login, and ending it."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from loreboard.client import responses
from loreboard.client import target as login
from loreboard.client.target import Target
from loreboard.client.transport import Request, Transport
from loreboard.disk import locked
from loreboard.errors import NotFound, Unauthorized, Unreachable

CLIENT_ID = "loreboard-cli"
_SECONDS = 15
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_ENDINGS = {"access_denied": "the sign-in was denied", "expired_token": "the code expired before it was approved"}


def sign_in(transport: Transport, show: Callable[[str, str], None]) -> tuple[str, str]:
    """Run the device flow, and return the access and refresh tokens. `show` is given the approval page and the code."""
    started = _post(transport, "device_authorization", {"client_id": CLIENT_ID})
    try:
        page = str(started.get("verification_uri_complete") or started["verification_uri"])
        fields = {"grant_type": _DEVICE_GRANT, "device_code": started["device_code"], "client_id": CLIENT_ID}
        interval, code = max(float(started.get("interval", 5)), 0.1), str(started["user_code"])
        deadline = time.monotonic() + float(started.get("expires_in", 900))
    except (KeyError, ValueError, TypeError):
        raise NotFound(f"{transport.server} offers no device sign-in; paste a token with `--token -`") from None
    show(page, code)
    while time.monotonic() + interval < deadline:
        time.sleep(interval)
        try:
            reply = _post(transport, "token", fields)
        except Unreachable:
            continue
        if tokens := _tokens(reply):
            return tokens
        error = str(reply.get("error"))
        if error not in ("authorization_pending", "slow_down"):
            raise Unauthorized(_ENDINGS.get(error, f"the sign-in failed: {error[:100]!a}"))
        interval += 5 * (error == "slow_down")
    raise Unauthorized(_ENDINGS["expired_token"])


def renewed(target: Target, transport: Transport, refused: str, deadline: float) -> str:
    """Return a token to replace the refused one, or "". It locks the login, since a refresh token works only once."""
    with locked(target.home / login.LOGIN_LOCK, deadline - time.monotonic()) as lock:
        if lock is None:
            raise Unreachable("another process is still renewing the login")
        saved = login.load_login(target.home)
        if saved is None or saved.server != target.server:
            return ""
        if saved.token != refused:
            return saved.token
        if not saved.refresh_token:
            return ""
        fields = {"grant_type": "refresh_token", "refresh_token": saved.refresh_token}
        reply = _post(transport, "token", fields, deadline - time.monotonic())
        # A refused refresh token is forgotten, so that every later command does not try it again.
        token, refresh_token = _tokens(reply) or ("", "")
        login.save_login(target.home, saved._replace(token=token or refused, refresh_token=refresh_token))
        return token


def revoke(saved: login.Login) -> None:
    with closing(Transport(saved.server, allow_http=saved.allow_http)) as transport:
        error = _post(transport, "revoke", {"token": saved.refresh_token}).get("error")
    if error:
        raise Unauthorized(f"the server refused: {str(error)[:100]!a}")


def _tokens(reply: dict[str, Any]) -> tuple[str, str] | None:
    token = reply.get("access_token")
    return (token, str(reply.get("refresh_token") or "")) if token and isinstance(token, str) else None


def _post(transport: Transport, name: str, fields: dict[str, str], seconds: float = _SECONDS) -> dict[str, Any]:
    """Post to an OAuth endpoint and return its JSON, whether a success or an OAuth error. Raise for anything else."""
    request = Request("POST", f"/oauth/{name}", json.dumps(fields).encode(), {"Content-Type": "application/json"})
    response = transport.exchange(request, seconds)
    reply = responses.json_or_none(response.body) if response.body else {}
    status = response.status
    if isinstance(reply, dict) and (status == 200 or (status in (400, 401, 404) and "error" in reply)):
        return reply
    raise responses.failure(transport.server, response)

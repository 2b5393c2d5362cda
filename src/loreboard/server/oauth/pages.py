"""The pages that people see: consent to a client, and approval of a device."""

import base64
import hashlib
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from loreboard.errors import LoreError, NotFound, RateLimited, Unauthorized
from loreboard.runtime.core import Core
from loreboard.server import callers, replies
from loreboard.server.oauth import wire
from loreboard.server.oauth.endpoints import Endpoint
from loreboard.services.oauth import clients, consent, devices, redirects
from loreboard.services.oauth.documents import Documents
from loreboard.services.oauth.protocol import Fields, OAuthError, required
from loreboard.store.oauth import Client

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "web"), autoescape=True, undefined=StrictUndefined, auto_reload=False
)
# What the consent form hands back.
_CARRIED = "response_type client_id redirect_uri code_challenge code_challenge_method state resource".split()


@cache
def _shared(name: str) -> str:
    return (files("loreboard.server.web") / "static" / name).read_text(encoding="utf-8")


@cache
def _style() -> str:
    """Return the CSS to inline, so that a page where a token is typed may load nothing at all."""
    own = (files(__package__) / "web" / "sign_in.css").read_text(encoding="utf-8")
    return _shared("base.css") + _shared("parts.css") + own


def _hashed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


@cache
def _headers() -> dict[str, str]:
    inline = f"style-src {_hashed(_style())}; script-src {_hashed(_shared('presses.js'))}"
    # No form-action: browsers apply it to the redirect to the client, and to the client's own redirects.
    policy = f"default-src 'none'; {inline}; base-uri 'none'; frame-ancestors 'none'"
    return {
        **wire.NO_STORE,
        "Content-Security-Policy": policy,
        "X-Frame-Options": "DENY",
        "X-Content-Type-Options": "nosniff",
        # Under no-referrer the form would be posted with "Origin: null".
        "Referrer-Policy": "same-origin",
    }


def _page(template: str, failure: LoreError | None = None, **values: Any) -> Response:
    problem = failure and replies.coded(failure).message
    values |= {"style": _style(), "script": _shared("presses.js"), "logo": _shared("logo.svg"), "problem": problem}
    html = _TEMPLATES.get_template(f"{template}.html").render(values)
    if failure is None:
        return HTMLResponse(html, 200, _headers())
    return replies.with_error_headers(HTMLResponse(html, wire.status_of(failure), _headers()), failure)


def _stopped(failure: LoreError, back: str = "", destination: str = "") -> Response:
    return _page("stopped", failure, error=wire.error_fields(failure)["error"], back=back, destination=destination)


def _page_endpoint(work: Callable[[Core, Request, Fields], Awaitable[Response]]) -> Endpoint:
    async def endpoint(core: Core, request: Request) -> Response:
        try:
            fields = wire.query_fields(request)
            # A token is never taken from an address, which logs and histories keep.
            fields.pop("token", None)
            if request.method == "POST":
                fields |= await wire.body_fields(request)
            return await work(core, request, fields)
        except Exception as error:  # noqa: BLE001 - the outermost handler
            return _stopped(replies.coded(error))

    return endpoint


@_page_endpoint
async def authorize(core: Core, request: Request, fields: Fields) -> Response:
    base, address = wire.issuer(core, request), callers.address_of(request)
    client = await _client(core, required(fields, "client_id"), address)
    redirect = redirects.chosen(fields.get("redirect_uri"), client.redirect_uris)
    echoed = {"state": fields["state"], "iss": base} if "state" in fields else {"iss": base}

    def back(**answer: str) -> str:
        return redirects.with_query(redirect, answer | echoed)

    try:
        asked = consent.checked(fields, base)
    except OAuthError as error:
        location = back(**wire.error_fields(error))
        # Anyone can register any site, so sending people there unasked would make this an open redirector.
        if redirects.is_loopback(redirect):
            return _see_other(location)
        return _stopped(error, location, redirects.destination(redirect))
    failure = None
    if request.method == "POST":
        if fields.get("decision") == "deny":
            return _see_other(back(error="access_denied"))
        try:
            approved = await wire.in_thread(consent.approval, core, fields, address)
            return _see_other(back(code=await wire.in_thread(consent.new_code, core, asked, redirect, approved)))
        except (Unauthorized, RateLimited) as error:
            failure = error
    return _page(
        "consent",
        failure,
        name=client.name,
        publisher=urlsplit(client.id).netloc,
        destination=redirects.destination(redirect),
        is_local=redirects.is_loopback(redirect) or redirect.scheme != "https",
        server=urlsplit(base).netloc,
        carried={name: fields[name] for name in _CARRIED if name in fields},
        read_only="read_only" in fields,
    )


@_page_endpoint
async def device(core: Core, request: Request, fields: Fields) -> Response:
    address, failure = callers.address_of(request), None
    if "user_code" not in fields:
        return _page("enter_code")
    try:
        asking = await wire.in_thread(devices.waiting, core, fields["user_code"], address, request.method == "POST")
    except (NotFound, RateLimited) as error:
        return _page("enter_code", error)
    if request.method == "POST":
        try:
            denied = fields.get("decision") == "deny"
            approved = None if denied else await wire.in_thread(consent.approval, core, fields, address)
            await wire.in_thread(devices.decide, core, asking, approved)
            return _page("decided", name=asking.name, approved=approved)
        except NotFound as error:
            return _page("enter_code", error)
        except (Unauthorized, RateLimited) as error:
            failure = error
    return _page(
        "device",
        failure,
        **asking._asdict(),
        server=urlsplit(wire.issuer(core, request)).netloc,
        carried={"user_code": asking.user_code},
        read_only="read_only" in fields,
    )


async def _client(core: Core, client_id: str, address: str) -> Client:
    if "://" in client_id:
        documents: Documents = await wire.in_thread(core.part, Documents)
        return await documents.client(client_id, address)
    client = await wire.in_thread(clients.find, core, client_id)
    if client is None:
        raise OAuthError("invalid_client", "this server does not know the app; remove it there and add it again")
    return client


def _see_other(location: str) -> Response:
    """Redirect with 303. A 307 would have the browser post the pasted token to the client."""
    return Response(status_code=303, headers={**_headers(), "Location": location})

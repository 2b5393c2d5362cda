"""Reading OAuth requests, as forms or JSON, and answering them."""

import base64
import codecs
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import parse_qs, parse_qsl, unquote_plus

import orjson
from starlette.requests import Request
from starlette.responses import Response

from loreboard.errors import LoreError, RateLimited
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.server import admission, bodies, callers
from loreboard.services.oauth.protocol import OAuthError, normal_url

T = TypeVar("T")

BODY_BYTES = 16 * 1024
NO_STORE = {"Cache-Control": "no-store", "Pragma": "no-cache"}

_LISTS = ("redirect_uris", "grant_types", "response_types", "contacts")
# Anyone may call these routes. With threads of their own, a flood cannot starve other routes.
_THREADS = ThreadPoolExecutor(2, thread_name_prefix="oauth")


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    return await admission.in_pool(lambda: work(*arguments), _THREADS)


def issuer(core: Core, request: Request) -> str:
    """Return our issuer URL, spelt as the metadata models spell it, since clients compare it byte for byte."""
    base = normal_url(callers.base_url(core, request))
    if base is None:
        raise OAuthError("invalid_request", "the Host header is not a host name")
    return str(base).removesuffix("/")


def query_fields(request: Request) -> dict[str, str]:
    if len(request.scope["query_string"]) > BODY_BYTES:
        raise OAuthError("invalid_request", f"the query may have at most {BODY_BYTES} bytes")
    return _fields(request.query_params.multi_items())


async def body_fields(request: Request) -> dict[str, str]:
    body = await bodies.capped_body(request, BODY_BYTES)
    return _fields(bodies.json_object(body).items() if _is_json(body) else parse_qsl(body.decode(errors="replace")))


async def client_metadata(request: Request) -> dict[str, Any]:
    """Read a registration's fields from JSON or a form. In a form, a list is a repeated field."""
    body = await bodies.capped_body(request, BODY_BYTES)
    if _is_json(body):
        return bodies.json_object(body)
    form = parse_qs(body.decode(errors="replace"))
    return {name: values if name in _LISTS else values[0] for name, values in form.items()}


def _is_json(body: bytes) -> bool:
    """Detect JSON by the body and not its Content-Type, which `curl -d` and hand-written clients get wrong."""
    return body.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))


async def client_fields(request: Request) -> dict[str, str]:
    """Read the body's fields, plus any `client_id` in a Basic header, where some libraries put a public client's."""
    fields = await body_fields(request)
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return fields
    try:
        client_id = unquote_plus(base64.b64decode(encoded).decode().partition(":")[0])
    except ValueError:
        raise OAuthError("invalid_request", "the Basic credentials are not base64") from None
    return _fields([("client_id", client_id)]) | fields


def _fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """Collect text fields, dropping empty ones. Only `resource` may repeat; its values are joined with spaces."""
    fields: dict[str, str] = {}
    for name, value in pairs:
        if value is None or value == "" or value is False:
            continue
        if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
            raise OAuthError("invalid_request", f"{quoted(name)} must be text")
        if name in fields and name != "resource":
            raise OAuthError("invalid_request", f"{quoted(name)} is given twice")
        fields[name] = f"{fields[name]} {value}" if name in fields else value
    return fields


def status_of(failure: LoreError) -> int:
    return 400 if failure.status == 422 else failure.status


def error_fields(failure: LoreError, bad_input: str = "invalid_request") -> dict[str, str]:
    if isinstance(failure, OAuthError):
        error = failure.error
    elif isinstance(failure, RateLimited):
        error = "temporarily_unavailable"
    else:
        error = "server_error" if failure.status >= 500 else bad_input
    # The specification allows only these characters.
    return {"error": error, "error_description": re.sub(r"[^ !#-\[\]-~]", "?", failure.message)}


def json_reply(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, NO_STORE, "application/json")

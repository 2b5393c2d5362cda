"""The routes that programs call: discovery, registration, tokens and revocation."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp.shared.auth import OAuthMetadata, OAuthToken, ProtectedResourceMetadata
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from loreboard.runtime.core import Core
from loreboard.server import callers, replies
from loreboard.server.oauth import wire
from loreboard.services.auth.rate_limits import RateLimits
from loreboard.services.oauth import clients, devices, grants
from loreboard.services.oauth.protocol import DEVICE_GRANT, GRANT_TYPES, Fields, OAuthError, check_resource, required

Endpoint = Callable[[Core, Request], Awaitable[Response]]

# For each grant type, its handler and the field that holds its secret.
_GRANTS: dict[str, tuple[Callable[[Core, Fields], OAuthToken], str]] = {
    "authorization_code": (grants.exchange_code, "code"),
    "refresh_token": (grants.refresh, "refresh_token"),
    DEVICE_GRANT: (devices.poll, "device_code"),
}


def _json_endpoint(
    work: Callable[[Core, Request], Awaitable[Any]], status: int = 200, bad_input: str = "invalid_request"
) -> Endpoint:
    async def endpoint(core: Core, request: Request) -> Response:
        try:
            result = await work(core, request)
        except Exception as error:  # noqa: BLE001 - the outermost handler
            failure = replies.coded(error)
            reply = wire.json_reply(wire.error_fields(failure, bad_input), wire.status_of(failure))
            return replies.with_error_headers(reply, failure)
        return wire.json_reply(_plain(result) if isinstance(result, BaseModel) else result, status)

    return endpoint


def _plain(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_none=True)


@_json_endpoint
async def resource_metadata(core: Core, request: Request) -> BaseModel:
    base = wire.issuer(core, request)
    return ProtectedResourceMetadata.model_validate(
        {"resource": f"{base}/mcp", "authorization_servers": [base], "resource_name": "Loreboard"}
    )


@_json_endpoint
async def server_metadata(core: Core, request: Request) -> dict[str, Any]:
    base = wire.issuer(core, request)
    metadata = OAuthMetadata.model_validate(
        {
            "issuer": base,
            "authorization_endpoint": f"{base}/oauth/authorize",
            "token_endpoint": f"{base}/oauth/token",
            "registration_endpoint": f"{base}/oauth/register",
            "revocation_endpoint": f"{base}/oauth/revoke",
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "token_endpoint_auth_methods_supported": ["none"],
            "revocation_endpoint_auth_methods_supported": ["none"],
            "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
    )
    return {**_plain(metadata), "device_authorization_endpoint": f"{base}/oauth/device_authorization"}


async def _register(core: Core, request: Request) -> BaseModel:
    fields = await wire.client_metadata(request)
    return await wire.in_thread(clients.register, core, fields, callers.address_of(request))


register = _json_endpoint(_register, 201, "invalid_client_metadata")


@_json_endpoint
async def token(core: Core, request: Request) -> BaseModel:
    fields = await wire.client_fields(request)
    if required(fields, "grant_type") not in _GRANTS:
        raise OAuthError("unsupported_grant_type", f"grant_type must be one of {', '.join(GRANT_TYPES)}")
    check_resource(fields, wire.issuer(core, request))
    handler, secret = _GRANTS[fields["grant_type"]]
    try:
        return await wire.in_thread(handler, core, fields)
    except OAuthError as error:
        if error.error == "invalid_grant":
            core.part(RateLimits).failed(callers.address_of(request), fields[secret])
        raise


@_json_endpoint
async def revoke(core: Core, request: Request) -> dict[str, Any]:
    await wire.in_thread(grants.revoke, core, await wire.client_fields(request))
    return {}


@_json_endpoint
async def start_device(core: Core, request: Request) -> BaseModel:
    fields = await wire.client_fields(request)
    return await wire.in_thread(devices.start, core, fields, wire.issuer(core, request), callers.address_of(request))

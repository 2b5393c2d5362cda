"""Authorization requests, and the personal token with which a person approves one."""

import re
import secrets
from typing import NamedTuple

from mcp.server.auth.handlers.authorize import AuthorizationRequest
from pydantic import AnyUrl

from loreboard.errors import Unauthorized
from loreboard.runtime.core import Core
from loreboard.services.auth import access
from loreboard.services.auth.rate_limits import RateLimits
from loreboard.services.oauth.protocol import Fields, OAuthError, check_resource, parsed, required
from loreboard.store import oauth

CODE_SECONDS = 600


class Approval(NamedTuple):
    # The hash of the personal token.
    parent: str
    read_only: bool


def checked(fields: Fields, base: str) -> AuthorizationRequest:
    if required(fields, "response_type") != "code":
        raise OAuthError("unsupported_response_type", "response_type must be code")
    # Without a method the challenge would be a plain one.
    if fields.get("code_challenge_method") != "S256":
        raise OAuthError("invalid_request", "PKCE is required, with code_challenge_method=S256")
    request = parsed(AuthorizationRequest, fields)
    if not re.fullmatch(r"[A-Za-z0-9_-]{43}", request.code_challenge):
        raise OAuthError("invalid_request", "code_challenge must be a SHA-256 hash in 43 base64url characters")
    check_resource(fields, base)
    return request


def approval(core: Core, fields: Fields, address: str) -> Approval:
    """Check the pasted token, or raise `Unauthorized`. It must be personal, or a grant could outlive its maker."""
    secret = fields.get("token", "").strip()
    if not secret:
        raise Unauthorized("paste your personal token to allow this")
    try:
        credential = access.authenticate(core, secret, "oauth").credential
        if not credential.is_personal:
            raise Unauthorized("only a personal token (spor_pat_…) can approve a sign-in")
    except Unauthorized:
        core.part(RateLimits).failed(address, secret)
        raise
    core.part(RateLimits).request(credential.token)
    return Approval(credential.personal, credential.read_only or "read_only" in fields)


def new_code(core: Core, request: AuthorizationRequest, redirect: AnyUrl, approved: Approval) -> str:
    secret, now = secrets.token_hex(32), core.clock()
    code = oauth.Code(
        access.hash_of(secret), request.client_id, str(redirect), request.code_challenge, *approved, now + CODE_SECONDS
    )
    with core.database.writing() as connection:
        oauth.add_code(connection, code, now)
    return secret

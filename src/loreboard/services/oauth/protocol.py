"""What every OAuth request shares: its errors, its parsing and its `resource`."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import AnyUrl, BaseModel, ValidationError

from loreboard.errors import LoreError
from loreboard.model.problems import describe

M = TypeVar("M", bound=BaseModel)

Fields = Mapping[str, str]

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
GRANT_TYPES = ["authorization_code", "refresh_token", DEVICE_GRANT]


class OAuthError(LoreError):
    """A refusal whose `error` is one of the codes that the OAuth specifications define."""

    code, status = "refused", 400

    def __init__(self, error: str, message: str) -> None:
        super().__init__(message)
        self.error = error


def parsed(model: type[M], fields: Mapping[str, Any], error: str = "invalid_request") -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as problem:
        raise OAuthError(error, "; ".join(describe(problem))) from None


def required(fields: Fields, name: str) -> str:
    if name not in fields:
        raise OAuthError("invalid_request", f"{name} is required")
    return fields[name]


def normal_url(text: str) -> AnyUrl | None:
    """Read a URL as a browser does, so that what is compared and shown is where the browser will go."""
    try:
        return AnyUrl(text)
    except ValidationError:
        return None


def check_resource(fields: Fields, base: str) -> None:
    for resource in fields.get("resource", "").split():
        # A host sends the address that it was given, whose query may choose a set of tools.
        address = str(normal_url(resource)).partition("?")[0].removesuffix("/")
        if "#" in resource or address not in (base, f"{base}/mcp"):
            raise OAuthError("invalid_target", f"this server issues tokens only for {base} and {base}/mcp")

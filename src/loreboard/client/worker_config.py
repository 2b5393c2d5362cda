"""The worker's configuration file."""

import shutil
from pathlib import Path
from typing import Annotated

import orjson
from pydantic import BaseModel, Field, HttpUrl, StringConstraints, ValidationError

from loreboard.errors import Invalid
from loreboard.model.problems import describe, quoted

CONFIG_BYTES = 1024 * 1024

_Milliseconds = Annotated[int, Field(gt=0, le=2**31)]


class Capability(BaseModel, extra="allow"):
    argv: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = Field(min_length=1)
    timeout_ms: _Milliseconds = 900_000


class WorkerConfig(BaseModel, extra="allow"):
    server: HttpUrl = Field(repr=False)
    token: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[!-~]+$")] = Field(repr=False)
    poll_ms: _Milliseconds = 1000
    capabilities: dict[Annotated[str, Field(pattern=r"^[^,\s]+$")], Capability] = Field(min_length=1)

    @property
    def origin(self) -> str:
        """The server's address without a path, or a password that a log would show."""
        return f"{self.server.scheme}://{self.server.host}:{self.server.port}"

    def unknown_keys(self) -> list[str]:
        return [key for part in (self, *self.capabilities.values()) for key in part.model_extra or ()]


def read_config(path: Path) -> WorkerConfig:
    """Raises `Invalid`, never quoting the token."""
    with path.open("rb") as file:
        content = file.read(CONFIG_BYTES + 1)
    if len(content) > CONFIG_BYTES:
        raise Invalid(f"{path} has more than {CONFIG_BYTES} bytes, so it is no worker configuration")
    try:
        config = WorkerConfig.model_validate(orjson.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise Invalid(*(f"{path}: {problem}" for problem in describe(error))) from None
    except ValueError as error:
        raise Invalid(f"{path} is not JSON in UTF-8: {error}") from None
    # Found now, a wrong path fails the worker. Found later, it would fail someone's run.
    for label, capability in config.capabilities.items():
        if shutil.which(capability.argv[0]) is None:
            raise Invalid(
                f"{path}: capabilities.{label}.argv: there is no program {quoted(capability.argv[0])} to run; "
                "no shell is used, so give the program and each argument as separate items"
            )
    return config

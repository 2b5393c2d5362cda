"""Typed settings, read from `LOREBOARD_*` environment variables."""

import ipaddress
import re
import shlex
import shutil
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import DirectoryPath, Field, FilePath, HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from loreboard.paths import SQLITE_FILE, default_home

# For each kind of model, the `model_*` settings that it needs and those that it also takes.
_MODEL_SETTINGS = {
    None: ((), ()),
    "anthropic": (("name", "key"), ("url",)),
    "openai": (("name", "url"), ("key",)),
    "command": (("command",), ()),
}


class Host(NamedTuple):
    """HOST[:PORT] as the operator writes it. Without a port it covers every port."""

    name: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse HOST[:PORT], or raise `ValueError`."""
        found = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_][a-z0-9_.-]*))(?::([0-9]{1,5}))?", text.strip().lower())
        if not found or not 0 < int(found[3] or 1) < 65536:
            raise ValueError("write a host as HOST or HOST:PORT, such as db.internal, 127.0.0.1:9000 or [::1]:9000")
        name = str(ipaddress.IPv6Address(found[1])) if found[1] else found[2].removesuffix(".")
        return cls(name, int(found[3]) if found[3] else None)

    def covers(self, name: str, port: int) -> bool:
        return self.name == name.lower().removesuffix(".") and self.port in (None, port)

    def __str__(self) -> str:
        return (f"[{self.name}]" if ":" in self.name else self.name) + (f":{self.port}" if self.port else "")


def parse_hosts(listed: str) -> list[Host]:
    return [Host.parse(one) for one in listed.split(",") if one.strip()]


def split_remote(given: str) -> tuple[str, str]:
    """Split a git remote into its URL and its credentials, or raise `ValueError`. An ssh user stays in the URL."""
    found = re.fullmatch(r"(https?://)(?:([^/]*)@)?([^@?#\s]+)", given, re.IGNORECASE)
    if found:
        return found[1] + found[3], found[2] or ""
    if re.search(r"^-|^https?:|://[^/]*:[^/]*@|[\x00-\x1f]", given, re.IGNORECASE):
        raise ValueError("give a path, or an ssh or https URL with no query. Only https takes a password, URL-encoded")
    return (given if re.match(r"[^/]+:", given) else str(Path(given).expanduser().absolute())), ""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LOREBOARD_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Field(
        default_factory=default_home,
        description="Where data is kept. By default the platform's data folder, such as ~/.local/share/loreboard",
    )
    database_url: SecretStr | None = Field(
        default=None, description="A postgresql:// URL. Without it, the database is a SQLite file in the home"
    )
    git_remote: SecretStr | None = Field(
        default=None, description="The URL or path of a git repository that the server pushes the mirror to"
    )
    git_remote_seconds: float = Field(default=300, gt=0, le=86400, description="How long one push may take")
    root_id: str = Field(
        default="org-root",
        pattern=r"^[a-z0-9][a-z0-9-]*$",
        description="A person with a stewards edge to this id is an admin. Give every process the same value",
    )
    solo: bool = Field(default=False, description="Lets people activate their own schemas, but not their own workflows")
    gardener_seconds: float = Field(
        default=0, ge=0, le=365 * 86400, description="How often the gardener sweeps; 0 is never"
    )

    model_api: Literal["anthropic", "openai", "command"] | None = Field(
        default=None, description="The kind of model that drafts captures. Without one, the built-in drafter does"
    )
    model_name: str = Field(default="", description="The model's name at its API")
    model_url: HttpUrl | None = Field(
        default=None, description="The base address of the model's API. Required for openai"
    )
    model_key: SecretStr | None = Field(default=None, description="The key for the model's API. Required for anthropic")
    model_command: str = Field(default="", description="For command: the program that drafts, with its arguments")
    model_max_tokens: int = Field(
        default=16_000,
        gt=0,
        description="The most tokens that an `anthropic` model may spend on thinking and its answer",
    )
    model_seconds: float = Field(
        default=40,
        gt=0,
        le=600,
        description="How long each of at most two model calls may take. Clients wait 90 seconds",
    )
    model_sends_schema: bool = Field(
        default=True, description="Send the reply's JSON schema. Turn it off for an API that refuses one"
    )

    allow_hosts: str = Field(
        default="",
        description="Comma-separated HOST[:PORT] that cards, and OAuth's client look-ups, may reach although private",
    )
    allow_origins: str = Field(default="", description="Comma-separated origins of web pages that may call the routes")
    sqlite_folder: DirectoryPath | None = Field(
        default=None, description="The folder of databases that sqlite sources may read"
    )
    task_executor: str = Field(default="", description="A program that adds kinds of source to cards")
    chat_handler: str = Field(default="", description="A program that answers cards' chats")
    chat_seconds: float = Field(default=300, gt=0, le=3600, description="How long the chat handler may take")

    public_url: str = Field(default="", description="The https origin at which others reach this server")
    tls_cert: FilePath | None = Field(default=None, description="A PEM certificate chain, to serve TLS without a proxy")
    tls_key: FilePath | None = Field(default=None, description="That certificate's private key")
    trusted_proxies: str = Field(
        default="127.0.0.1,::1",
        description="Comma-separated addresses or networks whose X-Forwarded-For is believed, given a public URL",
    )
    rate_limit: int = Field(default=120_000, ge=0, description="Requests a minute for each token; 0 is no limit")

    log_format: Literal["auto", "json", "text"] = Field(
        default="auto", description="The server's log. With auto, text on a terminal and JSON lines elsewhere"
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least that is logged. With debug, every request is"
    )
    slow_seconds: float = Field(default=1, gt=0, description="A request that takes this long is logged as a warning")
    drain_seconds: float = Field(
        default=0, ge=0, le=300, description="How long a stopping server still serves while /healthz says unready"
    )

    @property
    def database(self) -> Path | str:
        return self.database_url.get_secret_value() if self.database_url else self.home / SQLITE_FILE

    @field_validator("public_url")
    @classmethod
    def _origin(cls, text: str) -> str:
        if not text:
            return text
        url = HttpUrl(text.strip()) if re.match(r"\s*https?://[^/?#@\s]+/?\s*$", text, re.IGNORECASE) else None
        if url is None or not (url.scheme == "https" or url.host in ("localhost", "127.0.0.1", "[::1]")):
            raise ValueError("give https://host or https://host:port, with no path")
        return str(url).rstrip("/")

    @model_validator(mode="after")
    def _whole_certificate(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("tls_key: give it together with --tls-cert")
        return self

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("git_remote")
    @classmethod
    def _pushable(cls, remote: SecretStr | None) -> SecretStr | None:
        if remote:
            split_remote(remote.get_secret_value())
        return remote

    @field_validator("allow_hosts")
    @classmethod
    def _hosts(cls, listed: str) -> str:
        return ",".join(map(str, parse_hosts(listed)))

    @field_validator("model_url")
    @classmethod
    def _bare(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.username or url.password or url.query or url.fragment):
            raise ValueError("give only the base address, and put a key in LOREBOARD_MODEL_KEY")
        return url

    @field_validator("model_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("must be printable ASCII, with no space or line break")
        return key

    @field_validator("model_command", "task_executor", "chat_handler")
    @classmethod
    def _runnable(cls, command: str) -> str:
        if command and not any(map(shutil.which, shlex.split(command)[:1])):
            raise ValueError("its first word must be a program on the PATH, or the path of one; no shell runs it")
        return command

    @model_validator(mode="after")
    def _whole_model(self) -> Self:
        """Check that the `model_*` settings fit together. Each message starts with the setting at fault."""
        needed, optional = _MODEL_SETTINGS[self.model_api]
        given = [name for name in ("name", "url", "key", "command") if getattr(self, f"model_{name}")]
        if given and self.model_api is None:
            stray = f"LOREBOARD_MODEL_{given[0].upper()}"
            raise ValueError(f"model_api: set it to anthropic, openai or command, or unset {stray}")
        for name in needed:
            if name not in given:
                raise ValueError(f"model_{name}: set it, because LOREBOARD_MODEL_API={self.model_api} needs it")
        for name in given:
            if name not in (*needed, *optional):
                raise ValueError(f"model_{name}: unset it, because LOREBOARD_MODEL_API={self.model_api} ignores it")
        return self

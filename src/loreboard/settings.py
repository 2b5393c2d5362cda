"""Typed settings, read from `LOREBOARD_*` environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LOREBOARD_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("loreboard", appauthor=False))
    root_id: str = Field(default="org-root", pattern=r"^[a-z0-9][a-z0-9-]*$")
    solo: bool = False
    gardener_seconds: float = Field(default=0, ge=0, le=365 * 86400)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

"""The `sqlite` kind: a read-only query on a file in the operator's folder."""

import re
from typing import Any

from pydantic import Field, field_validator

from loreboard.model.values import Fetched, Json
from loreboard.outbound.sqlite_files import SqliteFiles
from loreboard.runtime.core import Core
from loreboard.services.boards.sources.base import Fields, Filler, SourceKind, SourceRequest, parse


class Sqlite(Fields):
    db: str = Field(description="Required. A file's name in the operator's folder, such as sales.db.")
    query: str = Field(min_length=1, description="Required. One SELECT, with ? for each param. Not a template.")
    params: list[Any] = Field([], description='Values for the ?s. Strings are templates, such as "{{region}}".')
    args: Json = Field({}, description="Fixed values for templates. They win over projections.")
    mode: str = Field("query", description="Leave it out: sources only read.")

    @field_validator("db")
    @classmethod
    def _bare(cls, name: str) -> str:
        if not re.fullmatch(r"[^./\\\0][^/\\\0]{0,254}", name):
            raise ValueError("give a file's name in the operator's folder, not a path")
        return name

    @field_validator("params")
    @classmethod
    def _scalars(cls, params: list[Any]) -> list[Any]:
        if any(isinstance(one, dict | list) for one in params):
            raise ValueError("each must be a string, number, boolean or null")
        return params

    @field_validator("mode")
    @classmethod
    def _reads(cls, mode: str) -> str:
        if mode == "exec":
            raise ValueError("sqlite sources are read-only")
        return mode


class SqliteKind(SourceKind[Sqlite]):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._files = SqliteFiles(core.settings.sqlite_folder, core.settings.home)

    def guide(self) -> Json:
        databases = self._files.names()[:100]
        example = {
            "db": databases[0] if databases else "sales.db",
            "query": "SELECT name, sql FROM sqlite_master WHERE type = ?",
            "params": ["table"],
        }
        entry = {
            "description": "A read-only query on a file in the operator's LOREBOARD_SQLITE_FOLDER. Gives row objects.",
            "fields": Sqlite.explained(),
            "databases": databases,
            "example": {"bindTo": "tables", "outputFile": "tables.json", "sqlite": example},
        }
        return {"sqlite": entry}

    def parse(self, given: Any, key: str) -> Sqlite:
        return parse(Sqlite, given, key)

    async def fetch(self, fields: Sqlite, request: SourceRequest) -> Fetched:
        params = Filler(request.projections | fields.args).json(fields.params)
        return Fetched(await self._files.query(fields.db, fields.query, params), self._core.clock())

    async def probe(self, fields: Sqlite, request: SourceRequest) -> Json:
        return await request.try_to_reach(self.fetch(fields, request), lambda got: {"note": f"rows: {len(got.value)}"})

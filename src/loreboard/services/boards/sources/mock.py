"""The `mock` kind: made-up data, for trying a card out with no network."""

from typing import Any

from loreboard.errors import SourceFailed
from loreboard.model.problems import quoted
from loreboard.model.values import Fetched, Json
from loreboard.runtime.core import Core
from loreboard.services.boards.sources.base import SourceKind, SourceRequest

_QUOTE_FIELDS = ("symbol", "shortName", "regularMarketPrice", "regularMarketChange", "regularMarketChangePercent")
# The prices are made up.
_QUOTES = [
    ("AAPL", "Apple", 200.0, 2.5, 1.27),
    ("MSFT", "Microsoft", 410.0, -4.1, -0.99),
    ("GOOGL", "Alphabet", 170.0, 0.85, 0.5),
    ("TSLA", "Tesla", 250.0, -5.0, -1.96),
]
_FIXTURES: Json = {
    "quotes": {
        "quoteResponse": {"result": [dict(zip(_QUOTE_FIELDS, row, strict=True)) for row in _QUOTES], "error": None}
    },
    "rates": {"base": "EUR", "rates": {"USD": 1.1, "GBP": 0.85, "JPY": 160}},
    "sales": [
        {"date": "2026-01-31", "region": "north", "amount": 1200},
        {"date": "2026-01-31", "region": "south", "amount": 800},
        {"date": "2026-02-28", "region": "north", "amount": 1350},
        {"date": "2026-02-28", "region": "south", "amount": 950},
    ],
}
_GUIDE = {
    "description": "Made-up data, for trying a card out with no network.",
    "fields": {"mock": "quotes, rates or sales."},
    "results": {
        "quotes": f"{{quoteResponse: {{result: [{{{', '.join(_QUOTE_FIELDS)}}}], error}}}}",
        "rates": "{base, rates: {USD, GBP, JPY}}",
        "sales": "[{date, region, amount}]",
    },
    "example": {"bindTo": "sales", "outputFile": "sales.json", "mock": "sales"},
}


class MockKind(SourceKind[str]):
    def __init__(self, core: Core) -> None:
        self._core = core

    def guide(self) -> Json:
        return {"mock": _GUIDE}

    def parse(self, given: Any, key: str) -> str:
        if not isinstance(given, str):
            raise SourceFailed(f'{key} must be the name of a fixture, such as "quotes"')
        return given

    def is_public(self, _fields: str) -> bool:
        return True

    async def fetch(self, fields: str, _request: SourceRequest) -> Fetched:
        if fields not in _FIXTURES:
            raise SourceFailed(f"mock key {quoted(fields)} not found; the keys are {', '.join(_FIXTURES)}")
        return Fetched(_FIXTURES[fields], self._core.clock())

    async def probe(self, fields: str, request: SourceRequest) -> Json:
        await self.fetch(fields, request)
        return {"reachable": True}

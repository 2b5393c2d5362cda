"""The `mock` fixtures, and what `discover.source-kinds` says of the built-in kinds."""

from typing import Any

from loreboard.errors import SourceFailed
from loreboard.model.problems import quoted
from loreboard.model.values import Json
from loreboard.services.boards.sources.fields import Common, Sqlite, Urls
from loreboard.services.boards.sources.graph_fields import SELECTED_NODES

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

COMMON_FIELDS = {
    "bindTo": "Required, and unique in the card. Compute steps read the result as fetched_sources.<bindTo>.",
    "outputFile": "Required, and unique in the card. Only a label, such as <bindTo>.json.",
    "projections": "name -> JSONata over card_data and requires. Templates read each as {{name}}.",
    **Common.explained(),
}

_GRAPH = {
    "description": "Reads the team's graph, with no URL or token, and refreshes by itself when the graph changes. Give "
    "one of queue, lens, select, digest, node or analytics. Strings are templates. A card is shared, so there is no "
    '"me" or $viewer.',
    "fields": {
        "queue": "{project?, assignee?, type?, exclude_type?, limit? (20, at most 100), offset?}",
        "lens": 'A lens or workspace id, with "params": {…} beside it.',
        "select": 'A lens\'s select clause, such as {"type": "task", "lifecycle": ["live", "blocked"]}. Beside it may '
        f'stand "sort": {{by, dir}} and "limit". Fails if over {SELECTED_NODES} nodes match. "$name?" is a '
        "projection's value, and drops its condition if that is empty.",
        "digest": "Text to look for, or {query | root_id, project?, mode?, min_sim?}.",
        "node": "A node id.",
        "analytics": "{project?, type?, weeks? (12), top?, aging?}",
        "args": "Fixed values for templates. They win over projections.",
    },
    "results": {
        "queue": "{count, items: [{id, title, type, status, project, priority, score, suggest, why, blocked_by?, "
        "lease_by_name?}], counts_by_type, counts_by_suggest, questions, pending}",
        "lens": "The view tree that render_lens gives: {title, count, progress?, children}",
        "select": "[{id, type, title, summary, status, project, date, lifecycle, edges: [{type, to}], …other fields}]",
        "digest": "{found, text, node_ids}",
        "node": "{id, frontmatter, raw, revision, superseded_by?}",
        "analytics": "{weekly: [{week, created, completed, backlog}], totals, cycleTimeDays, wip: {open}, bottlenecks}",
    },
    "example": {"bindTo": "work", "outputFile": "work.json", "graph": {"queue": {"limit": 10}}},
}


def fixture(key: str) -> Any:
    if key not in _FIXTURES:
        raise SourceFailed(f"mock key {quoted(key)} not found; the keys are {', '.join(_FIXTURES)}")
    return _FIXTURES[key]


def built_in_kinds(secrets: list[Json], databases: list[str]) -> Json:
    return {
        "graph": _GRAPH,
        "mock": {
            "description": "Made-up data, for trying a card out with no network.",
            "fields": {"mock": "quotes, rates or sales."},
            "results": {
                "quotes": f"{{quoteResponse: {{result: [{{{', '.join(_QUOTE_FIELDS)}}}], error}}}}",
                "rates": "{base, rates: {USD, GBP, JPY}}",
                "sales": "[{date, region, amount}]",
            },
            "example": {"bindTo": "sales", "outputFile": "sales.json", "mock": "sales"},
        },
        "sqlite": {
            "description": "A read-only query on a file in the operator's LOREBOARD_SQLITE_FOLDER. Gives row objects.",
            "fields": Sqlite.explained(),
            "databases": databases,
            "example": {
                "bindTo": "tables",
                "outputFile": "tables.json",
                "sqlite": {
                    "db": databases[0] if databases else "sales.db",
                    "query": "SELECT name, sql FROM sqlite_master WHERE type = ?",
                    "params": ["table"],
                },
            },
        },
        "urls": {
            "description": "Fetches JSON or CSV over HTTP. A status outside 2xx fails, and the card keeps its last "
            "result. Private and local hosts need the operator's --allow-host. Never put a key in a card: the operator "
            'runs `loreboard secret set NAME --host HOST`, and you write "Authorization": "Bearer {{secret.NAME}}".',
            "fields": Urls.explained(),
            "secrets": secrets,
            "example": {
                "bindTo": "repo",
                "outputFile": "repo.json",
                "projections": {"repo": "card_data.repo ? card_data.repo : 'python/cpython'"},
                "refreshEvery": 900,
                "urls": {"url": "https://api.github.com/repos/{{repo}}"},
            },
        },
    }

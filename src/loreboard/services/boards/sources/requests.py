"""Turns a `urls` source and its projections into requests, with any secrets that they may carry."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2
import orjson

from loreboard.errors import SourceFailed
from loreboard.model.header import clip
from loreboard.model.problems import quoted
from loreboard.model.values import Json, read_path
from loreboard.outbound.secrets import Masking, Secret
from loreboard.outbound.web import Call, origin, parse_url
from loreboard.services.boards.sources.fields import Urls
from loreboard.services.boards.sources.templates import Filler, as_text, secret_names
from loreboard.settings import Host

URLS = 200

# They would get round a secret's methods, or have it echoed in pieces too small to mask.
_NOT_WITH_SECRETS = ("x-http-method-override", "x-http-method", "x-method-override", "range")


class Planned(NamedTuple):
    call: Call
    # For messages: no secret, and no query, where people paste keys.
    label: str


def secrets_named(fields: Urls) -> list[str]:
    return secret_names("" if fields.projection_list else fields.url, *fields.headers.values())


def with_tickers(projections: Json, tickers_from: str) -> Json:
    if not tickers_from:
        return projections
    name, _, column = tickers_from.partition(".")
    cells = [read_path(row, column) if column else row for row in _as_list(projections.get(name))]
    if not (tickers := ",".join(filter(None, map(as_text, cells)))):
        raise SourceFailed(f"tickersFrom {quoted(tickers_from)} found no values")
    return {**projections, "tickers": tickers}


def plan(fields: Urls, projections: Json, stored: Mapping[str, Secret], allowed: Sequence[Host]) -> list[Planned]:
    """Raises `SourceFailed`, before anything is sent, if any of the requests is wrong."""
    secrets = [_secret(name, stored) for name in secrets_named(fields)]
    if secrets and (barred := [name for name in _NOT_WITH_SECRETS if name in fields.headers]):
        raise SourceFailed(f"the header {barred[0]} may not be sent together with a secret")
    filler = Filler(projections | fields.args)
    headers = {
        name: filler.text(text, lambda name: stored[name].value).strip() for name, text in fields.headers.items()
    }
    for name, text in headers.items():
        if re.search(r"[\0-\x08\n-\x1f\x7f]", text):
            raise SourceFailed(f"the header {name} has a line break or another control character")
    if isinstance(fields.body, str | None):
        body = filler.text(fields.body or "").encode()
    else:
        body, headers = orjson.dumps(filler.json(fields.body)), {"content-type": "application/json", **headers}
    planned, masking = [], Masking(secrets)
    for shown, real in _addresses(fields, projections, filler, stored):
        url, label = _url(shown, real)
        for secret in secrets:
            secret.check_use(fields.method, url, allowed)
        planned.append(Planned(Call(fields.method, url, headers, body, masking), label))
    return planned


def _secret(name: str, stored: Mapping[str, Secret]) -> Secret:
    if name not in stored:
        raise SourceFailed(
            f"there is no secret named {quoted(name)}; the operator sets one with `loreboard secret set`"
        )
    return stored[name]


def _addresses(fields: Urls, projections: Json, filler: Filler, stored: Mapping[str, Secret]) -> list[tuple[str, str]]:
    """Return each address without its secrets and with them."""
    if not fields.projection_list:
        shown = filler.text(fields.url, lambda _: "SECRET")
        return [(shown, filler.text(fields.url, lambda name: quote(stored[name].value, safe="")))]
    listed = _as_list(projections.get(fields.projection_list))
    if not 0 < len(listed) <= URLS or not all(isinstance(one, str) for one in listed):
        raise SourceFailed(f"projection {quoted(fields.projection_list)} must give a list of 1 to {URLS} URLs")
    return [(one, one) for one in listed]


def _url(shown: str, real: str) -> tuple[httpx2.URL, str]:
    try:
        public = parse_url(shown.strip())
        url = public if real == shown else parse_url(real.strip())
    except SourceFailed as error:
        # What comes before an @ may be a password.
        raise SourceFailed(f"{quoted(shown.partition('?')[0].rpartition('@')[2])}: {error}") from None
    if origin(url) != origin(public):
        raise SourceFailed("a secret may not be part of a URL's host")
    return url, clip(str(public).partition("?")[0], 200)


def _as_list(value: Any) -> list[Any]:
    """JSONata gives a list of one as the item alone."""
    return value if isinstance(value, list) else [] if value is None else [value]

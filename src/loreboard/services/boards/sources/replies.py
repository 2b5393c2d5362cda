"""Reads one page of a `urls` source as JSON or CSV, with any secret that it echoes masked."""

from typing import Any

import orjson

from loreboard.errors import SourceFailed
from loreboard.model.header import clip
from loreboard.outbound.csv_rows import read_rows
from loreboard.outbound.results import parse_json
from loreboard.outbound.web import Page
from loreboard.services.boards.sources.fields import Urls, charset


def read_page(page: Page, fields: Urls) -> Any:
    if not page.response.is_success:
        raise SourceFailed(f"HTTP {page.response.status_code}{_excerpt(page)}")
    if (fields.format or _format(page)) == "csv":
        # Masked first, or a delimiter inside the secret would split it into pieces that nothing matches.
        text = page.call.masking.text(_text(page, fields))
        value = read_rows(text, delimiter=fields.delimiter, decimal=fields.decimal, skip_lines=fields.skip_lines)
    else:
        try:
            value = parse_json(page.content.strip() or b"{}")
        except orjson.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise SourceFailed(
                f'the reply is not JSON ({where}; for CSV, set "format": "csv"){_excerpt(page)}'
            ) from None
    return page.call.masking.value(value)


def _format(page: Page) -> str:
    media_type = page.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    # File hosts serve CSV as plain text or bytes. A sign-in page under that name is HTML.
    by_name = page.call.url.path.lower().endswith((".csv", ".tsv")) and not media_type.endswith(("json", "html"))
    return "csv" if by_name or media_type.endswith(("csv", "-separated-values")) else "json"


def _text(page: Page, fields: Urls) -> str:
    try:
        encoding = fields.encoding or charset(page.response.charset_encoding or "utf-8")
        return page.content.decode(encoding)
    except ValueError:
        raise SourceFailed(
            'the reply is not text in the encoding expected; set "encoding", such as "windows-1252" or "utf-16"'
        ) from None


def _excerpt(page: Page) -> str:
    """None where a secret was sent, since services quote parts of a key that they refuse."""
    said = "" if page.call.masking else clip(page.content[:1000].decode(errors="replace"), 200)
    return said and f": {said}"

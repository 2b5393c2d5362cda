"""Helpers for reading issue trackers' exports: checked fields, dates, and bodies made of sections."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from loreboard.errors import Invalid
from loreboard.importers.record import ParsedSource, Problem
from loreboard.model.dates import read_date
from loreboard.model.problems import describe, quoted

# A word from a fixed set, in whatever case and with whatever joins it was written.
Word = Annotated[str, BeforeValidator(lambda text: "-".join(str(text).lower().replace("_", " ").split()))]


class Entry(BaseModel):
    """A JSON object in which a null counts as absent, and letter case and underscores in keys do not count."""

    model_config = ConfigDict(coerce_numbers_to_str=True, alias_generator=lambda name: name.replace("_", ""))

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("a JSON object is expected")
        return {key.lower().replace("_", ""): value for key, value in given.items() if value is not None}


def decoded(name: str, content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text[:4]:
        raise Invalid(
            f"{name} is not UTF-8 text. Windows PowerShell's > writes UTF-16: "
            "use `| Out-File -Encoding utf8`, or save the file as UTF-8"
        )
    return text


def validation_problem(origin: str, error: ValidationError) -> Problem:
    return Problem(origin, "; ".join(describe(error)), True)


def day(parsed: ParsedSource, origin: str, text: str) -> str:
    found = read_date(text.strip())
    if text.strip() and found is None:
        cause = f"{quoted(text)} is not one clear day, so it is ignored; write YYYY-MM-DD"
        parsed.problems.append(Problem(origin, cause, False))
    return found.isoformat() if found else ""


def with_sections(lead: str, sections: Iterable[tuple[str, str]]) -> str:
    return "\n\n".join([lead.strip(), *(f"## {name}\n\n{text.strip()}" for name, text in sections if text.strip())])


def comment_heading(author: str, date: str) -> str:
    return "Comment" + (f" by {author}" if author else "") + (f", {date}" if date else "")


def instant(text: str) -> str:
    """Return a time in UTC, in a form that sorts as text, or "" if it cannot be read."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(timespec="microseconds")
    except (ValueError, OverflowError):
        return ""

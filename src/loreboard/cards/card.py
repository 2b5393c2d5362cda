"""Reads a card's document and runs its steps. The live engine and preflight share this."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from loreboard import limits
from loreboard.model.dates import timestamp
from loreboard.model.values import ABSENT, Expressions, Json, Steps, is_too_deep, read_path, sized_digest, with_path

DEFAULT_SAMPLES = 100
# For all of a card's tokens. A `ref` of `requires` wraps its inputs, so a chain could otherwise grow without end.
TOKEN_BYTES = 64 * 1024 * 1024
_TESTED_SOURCE = re.compile(r"\$exists\(\s*fetched_sources\.(?:`([^`]+)`|(\w+))")
_STEP_READ = re.compile(r"(\$exists\(\s*)?\bcomputed_values\.((?:`[^`]+`|\w+)(?:\.(?:`[^`]+`|\w+))*)")


class Tokens(NamedTuple):
    # `ABSENT` for one that is undefined or past a limit.
    values: Json
    digests: dict[str, str]
    errors: dict[str, str]


class Card:
    """A read-only view of a card's document. It skips what is malformed, so the document need not be valid."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.id = str(document.get("id", ""))
        self.data = as_object(document.get("card_data"))
        self.requires = list(dict.fromkeys(self._listed("requires", str)))
        self.provides = dict(self._pairs("provides", "ref"))
        self.sources: list[Json] = self._listed("source_defs", dict)

    @cached_property
    def steps(self) -> list[tuple[str, str]]:
        return self._pairs("compute", "expr")

    @cached_property
    def periods(self) -> dict[str, float]:
        """The `refreshEvery` of each source that has one."""
        return {one["bindTo"]: one["refreshEvery"] for one in self.sources if one.get("refreshEvery") is not None}

    @cached_property
    def needed_sources(self) -> list[str]:
        """The sources without whose results the steps must not run: all but the optional, and those they test for."""
        tested = {quoted or plain for _, expr in self.steps for quoted, plain in _TESTED_SOURCE.findall(expr)}
        return [one["bindTo"] for one in self.sources if gates(one) and one["bindTo"] not in tested]

    def projections(self, expressions: Expressions, source: Json, requires: Mapping[str, Any]) -> Steps:
        wanted = source.get("projections")
        if not wanted or not isinstance(wanted, dict):
            return Steps({}, {})
        document = {"card_data": self.data, "requires": requires}
        return expressions.evaluate_each({name: str(text) for name, text in wanted.items()}, document)

    def namespaces(self, requires: Mapping[str, Any], fetched: Mapping[str, Any], computed: Json) -> Json:
        """Return the root of the card's dot paths."""
        return {"card_data": self.data, "requires": requires, "fetched_sources": fetched, "computed_values": computed}

    def sampled(self, namespaces: Json, previous: Json, now: float | None) -> Json:
        """Return the namespaces with each series carried over, and one sample longer unless `now` is None."""
        computed = namespaces["computed_values"]
        for series in self._listed("series", dict):
            name, value = str(series.get("bindTo")), read_path(namespaces, str(series.get("ref")))
            kept = as_list(read_path(previous, name))
            if now is not None and _is_sample(value):
                kept = [*kept, {"date": timestamp(now), "value": value}]
            limit = series.get("max")
            samples = limit if type(limit) is int and limit > 0 else DEFAULT_SAMPLES
            computed = with_path(computed, name, kept[-samples:])
        return {**namespaces, "computed_values": computed}

    def run(
        self, expressions: Expressions, requires: Json, fetched: Json, previous: Json, now: float | None
    ) -> tuple[Json, Tokens]:
        """Return the namespaces after one run, and the tokens, whose errors include those of the steps."""
        document = {"card_data": self.data, "requires": requires, "fetched_sources": fetched}
        values, errors = expressions.run_steps(self.steps, document) if self.steps else Steps({}, {})
        if errors:
            values, errors = self._with_readers_failed(values, errors)
        namespaces = self.sampled(self.namespaces(requires, fetched, values), previous, None if errors else now)
        tokens = self.tokens(namespaces)
        return namespaces, tokens._replace(errors=tokens.errors | errors)

    def without_results(self, requires: Json, previous: Json) -> tuple[Json, Tokens]:
        """Return what `run` does for a card that lacks a result: its series, and the tokens that need no source."""
        namespaces = self.sampled(self.namespaces(requires, {}, {}), previous, None)
        tokens = self.tokens(namespaces)
        for token, ref in self.provides.items():
            if ref.partition(".")[0] in ("fetched_sources", "computed_values"):
                del tokens.values[token], tokens.digests[token]
        return namespaces, tokens

    def tokens(self, namespaces: Json) -> Tokens:
        """Return the tokens that the card provides. One that declares none provides its data under its id."""
        found, room = Tokens({}, {}, {}), TOKEN_BYTES
        for token, ref in (self.provides or {self.id: "card_data"}).items():
            value = read_path(namespaces, ref) if room >= 0 else ABSENT
            size, digest = sized_digest(value)
            room -= size
            if room < 0:
                found.errors[token] = f"the token is too large: a card's tokens may total {TOKEN_BYTES // 2**20} MiB"
            # Any other path leads to a value whose depth has been checked.
            elif ref in ("requires", "fetched_sources") and is_too_deep(value):
                found.errors[token] = f"the token is nested more than {limits.JSON_DEPTH} levels deep"
            found.values[token], found.digests[token] = (ABSENT, "") if token in found.errors else (value, digest)
        return found

    def failed_tokens(self, tokens: Tokens) -> list[str]:
        """Return the tokens that an error has left undefined or incomplete."""
        failed_steps = [f"computed_values.{name}" for name, _ in self.steps if name in tokens.errors]
        return [
            token
            for token, value in tokens.values.items()
            if _overlaps(self.provides.get(token, ""), failed_steps) or (value is ABSENT and token in tokens.errors)
        ]

    def _with_readers_failed(self, values: Json, errors: Mapping[str, str]) -> Steps:
        """Fail each step that reads a failed one without testing for it, as it would count nothing as zero."""
        kept: Json = {}
        failed: dict[str, str] = {}
        for name, expression in self.steps:
            paths = [(test, path.replace("`", "")) for test, path in _STEP_READ.findall(expression)]
            read, tested = [path for _, path in paths], [path for test, path in paths if test]
            cause = next((one for one in failed if _overlaps(one, read) and not _overlaps(one, tested)), None)
            if cause is not None:
                failed[name] = f"it reads {cause}, which failed"
            elif name in errors:
                failed[name] = errors[name]
            elif read_path(values, name) is not ABSENT:
                kept = with_path(kept, name, read_path(values, name))
        return Steps(kept, failed)

    def _listed(self, key: str, kind: type) -> list[Any]:
        return [item for item in as_list(self.document.get(key)) if isinstance(item, kind)]

    def _pairs(self, key: str, field: str) -> list[tuple[str, str]]:
        pairs = ((item.get("bindTo"), item.get(field)) for item in self._listed(key, dict))
        return [(name, text) for name, text in pairs if isinstance(name, str) and isinstance(text, str)]


def gates(source: Json) -> bool:
    """Return whether a card waits for this source."""
    return source.get("optionalForCompletionGating") is not True


def _overlaps(path: str, others: Iterable[str]) -> bool:
    """Return whether a dot path is one of the others, or is inside or around one."""
    return any(f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.") for other in others)


def _is_sample(value: Any) -> bool:
    """Return whether a series may keep the value. Only small scalars, so that its length bounds its size."""
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) <= 200)


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def present(values: Mapping[str, Any]) -> Json:
    return {name: value for name, value in values.items() if value is not ABSENT}

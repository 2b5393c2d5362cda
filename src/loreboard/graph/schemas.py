"""Parse and check a schema node, which declares a node type, an edge type or a queue policy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from loreboard.model.node import Node
from loreboard.model.nodefile import all_js, first_json
from loreboard.model.problems import describe, quoted, raise_if_any
from loreboard.model.scripts import exports

DEFAULT_EDGE_WEIGHT = 0.3

_VERSION = re.compile(r"(\d{4})\.(\d{1,2})\.(\d{1,2})\.(\d{1,9})", re.ASCII)

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$", to_lower=True)]
_Statuses = tuple[Annotated[str, StringConstraints(to_lower=True)], ...]
_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])


class _Payload(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class StatusRules(_Payload):
    """The statuses of a node type. An empty `allowed` permits any status."""

    allowed: _Statuses = ()
    needs_resolver: _Statuses = ()
    terminal: _Statuses = ()
    non_resolving: _Statuses = ()


class Upgrade(_Payload):
    start: str = Field(alias="from")
    to: str
    fn: str


class NodeType(_Payload):
    node_type: _Name
    description: str = ""
    prefix: Annotated[tuple[str, ...], _listed] = ()
    queueable: bool = False
    always_on: bool = False
    traversable: bool = True
    capturable: bool = True
    status: StatusRules = StatusRules()
    upgrades: tuple[Upgrade, ...] = ()


class EdgeType(_Payload):
    edge_type: _Name
    description: str = ""
    weight: Annotated[
        float,
        Field(ge=0, le=1),
        BeforeValidator(lambda value: DEFAULT_EDGE_WEIGHT if value is None else value),
    ] = DEFAULT_EDGE_WEIGHT
    aliases: Annotated[tuple[_Name, ...], _listed] = ()
    inverse_label: _Name | None = None
    capturable: bool = True


class QueuePolicy(_Payload):
    pass


_KINDS: dict[str, type[_Payload]] = {
    "node-schema": NodeType,
    "edge-schema": EdgeType,
    "queue-policy": QueuePolicy,
}


@dataclass(frozen=True, slots=True)
class Schema:
    id: str
    version: tuple[int, ...]
    payload: Any
    code: str
    exports: frozenset[str]


def read_schema(node: Node) -> Schema:
    """Parse a schema node. Raises `Invalid` with every problem."""
    problems = []
    version = read_version(node.text("schema_version"))
    if not version:
        problems.append("schema_version must be YYYY.MM.DD.N, such as 2026.03.01.1")
    kind = _KINDS.get(node.text("kind").lower())
    if kind is None:
        problems.append(f"kind must be one of {', '.join(_KINDS)}")
    block, code = first_json(node.rule), all_js(node.rule)
    payload = None
    if block is None:
        problems.append("a schema needs its payload in a fenced json block")
    elif kind:
        try:
            payload = kind.model_validate_json(block)
        except ValidationError as error:
            problems += [f"schema payload: {problem}" for problem in describe(error)]
    schema = Schema(node.id, version, payload, code, exports(code))
    problems += _payload_errors(schema)
    raise_if_any(problems)
    return schema


def _payload_errors(schema: Schema) -> Iterator[str]:
    if isinstance(schema.payload, QueuePolicy) and "rank" not in schema.exports:
        yield "a queue-policy must export a function rank from a fenced js block"
    if not isinstance(schema.payload, NodeType):
        return
    if schema.payload.node_type == "schema":
        yield "the schema type cannot be redefined"
    reached: tuple[int, ...] = ()
    for number, hop in enumerate(schema.payload.upgrades, 1):
        start, end = read_version(hop.start), read_version(hop.to)
        if not start or not reached <= start < end:
            yield f"upgrade {number} must go from a version, at or after the last one's end, to a later one"
        if hop.fn not in schema.exports:
            yield f"upgrade {number} names {quoted(hop.fn)}, which the js blocks do not export"
        reached = end
    if schema.payload.upgrades and reached != schema.version:
        yield "the last upgrade must end at schema_version"


def read_version(text: str) -> tuple[int, ...]:
    """Parse a `YYYY.MM.DD.N` version. Other text gives (), which is older than any version."""
    if match := _VERSION.fullmatch(text):
        year, month, day, number = map(int, match.groups())
        if 1 <= month <= 12 and 1 <= day <= 31 and number >= 1:
            return year, month, day, number
    return ()

"""What a schema node declares: a node type, an edge type or a queue policy."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from loreboard.errors import Invalid
from loreboard.model.node import Node
from loreboard.model.problems import describe

DEFAULT_EDGE_WEIGHT = 0.3

_VERSION = re.compile(r"(\d{4})\.(\d{1,2})\.(\d{1,2})\.(\d{1,9})", re.ASCII)

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$", to_lower=True)]
_Statuses = tuple[Annotated[str, StringConstraints(to_lower=True)], ...]
_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])


class _Payload(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class StatusRules(_Payload):
    """No `allowed` list means that any status is."""

    allowed: _Statuses = ()
    needs_resolver: _Statuses = ()
    terminal: _Statuses = ()
    non_resolving: _Statuses = ()


class NodeType(_Payload):
    node_type: _Name
    description: str = ""
    prefix: Annotated[tuple[str, ...], _listed] = ()
    queueable: bool = False
    always_on: bool = False
    traversable: bool = True
    capturable: bool = True
    status: StatusRules = StatusRules()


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
    version: tuple[int, ...]
    payload: Any
    has_code: bool


def read_schema(node: Node) -> Schema:
    """Raises `Invalid` with everything that is wrong with the schema."""
    problems = []
    version = _version(node.text("schema_version"))
    if not version:
        problems.append("schema_version must be YYYY.MM.DD.N, such as 2026.03.01.1")
    kind = _KINDS.get(node.text("kind").lower())
    if kind is None:
        problems.append(f"kind must be one of {', '.join(_KINDS)}")
    blocks = _fenced_blocks(node.rule)
    payload = None
    if "json" not in blocks:
        problems.append("a schema needs its payload in a fenced json block")
    elif kind:
        try:
            payload = kind.model_validate_json(blocks["json"][0])
        except ValidationError as error:
            problems += [f"schema payload: {problem}" for problem in describe(error)]
    if isinstance(payload, NodeType) and payload.node_type == "schema":
        problems.append("the schema type cannot be redefined")
    if problems:
        raise Invalid(*problems)
    return Schema(version, payload, "js" in blocks)


def _version(text: str) -> tuple[int, ...]:
    if match := _VERSION.fullmatch(text):
        year, month, day, number = map(int, match.groups())
        if 1 <= month <= 12 and 1 <= day <= 31 and number >= 1:
            return year, month, day, number
    return ()


def _fenced_blocks(body: str) -> dict[str, list[str]]:
    """Return the text of each block that is fenced at column 0, by its tag."""
    blocks: dict[str, list[str]] = {}
    for inside in f"\n{body}".split("\n```")[1:-1:2]:
        tag, _, text = inside.partition("\n")
        blocks.setdefault(tag.strip().lower(), []).append(text)
    return blocks

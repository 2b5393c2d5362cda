"""How operations look to a model: tool schemas, descriptions and arguments."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import orjson

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.registry import Registry
from loreboard.model.api.base import Operation
from loreboard.model.api.boards import BoardOperation
from loreboard.model.header import clip
from loreboard.services.dispatch import operations

TOOLS = {operation.name: operation for operation in operations() if operation.tool}

_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_BRIEF_KEYS = ("type", "items", "enum", "default", "description")
_RARELY_USED = ("attrs", "min_sim", "exclude_type", "exclude_types", "title")


@cache
def input_schema(operation: Operation[Any, Any]) -> dict[str, Any]:
    """Return a flat schema, without the titles and empty defaults that only cost a model tokens."""
    schema = operation.input.model_json_schema()
    properties = {
        name: {
            key: value
            for key, value in field.items()
            if key not in ("title", "additionalProperties", "minLength") and value not in ("", [], {}, None)
        }
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


@cache
def brief_schema(operation: Operation[Any, Any]) -> dict[str, Any]:
    """Return the schema without rarely used fields, and without bounds, which an error names when they matter."""
    schema = input_schema(operation)
    properties = {
        name: {key: value for key, value in field.items() if key in _BRIEF_KEYS}
        for name, field in schema["properties"].items()
        if name not in _RARELY_USED
    }
    if "id" in properties:
        properties["id"] = {"type": "string"}
    return {"type": "object", "properties": properties} | (
        {"required": schema["required"]} if schema["required"] else {}
    )


def snake_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {_HUMP.sub("_", name).replace("-", "_").lower(): value for name, value in fields.items()}


def decode_arguments(operation: Operation[Any, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Parse the array and object arguments that a host sent as JSON text."""
    decoded = snake_keys(arguments) if isinstance(operation, BoardOperation) else dict(arguments)
    for name, field in input_schema(operation)["properties"].items():
        if field.get("type") in ("array", "object") and isinstance(decoded.get(name), str):
            try:
                decoded[name] = orjson.loads(decoded[name] or "null")
            except ValueError:
                raise Invalid(f"{name}: must be a JSON {field['type']}") from None
    return decoded


def description(operation: Operation[Any, Any], registry: Registry, *, brief: bool) -> str:
    """Return the fullest description that a host will not cut, or a `brief` one, which lists no types."""
    if not operation.lists_edges:
        return operation.description
    if brief:
        return f"{operation.description} Types include supersedes, blocks and relates-to; a wrong one lists all."
    for text in _descriptions(operation, registry):
        if len(text.encode()) <= limits.TOOL_DESCRIPTION_BYTES:
            return text
    more = ", …; a write with an unknown type lists them all"
    room = limits.TOOL_DESCRIPTION_BYTES - len(more.encode())
    return text.encode()[:room].decode(errors="ignore").rpartition(", ")[0] + more


def _descriptions(operation: Operation[Any, Any], registry: Registry) -> Iterator[str]:
    """Yield ever shorter forms: with every edge type's meaning, with fewer and fewer, then names alone."""
    edges = list(registry.edge_types.values())
    start = operation.description
    if "node" in operation.input.model_fields:
        kinds = (kind for kind in registry.node_types.values() if kind.capturable or kind.node_type == "schema")
        start += "\nTypes (id prefix): " + ", ".join(f"{one.node_type} ({'|'.join(one.prefix)})" for one in kinds)
    start += "\nEdge types, read from the source node:"
    names = [edge.edge_type + (f" (inverse {edge.inverse_label})" if edge.inverse_label else "") for edge in edges]
    meanings = [f"\n{name}: {clip(edge.description, 120)}" for name, edge in zip(names, edges, strict=True)]
    # A team's own types come last and need explaining most, so they keep their meanings longest.
    for bare in range(len(edges) + 1):
        yield start + "".join(meanings[bare:]) + ("\n" + ", ".join(names[:bare]) if bare else "")

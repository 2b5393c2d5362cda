"""The OpenAPI document, made from the operations' declarations."""

import re
from importlib.metadata import version
from typing import Any

from pydantic import Field
from pydantic.json_schema import models_json_schema

from loreboard.model.api.base import Download, ErrorEnvelope, Operation, Request
from loreboard.model.api.boards import BoardOperation, Data
from loreboard.model.api.nodes import Batch
from loreboard.server.rest.boards import BOARD
from loreboard.services.dispatch import operations

_REFERENCE = "#/components/schemas/{model}"
_ANY_JSON = {"application/json": {"schema": {"type": "object"}}}


class _ToolCall(Request):
    tool: str
    args: dict[str, Any] = Field(default={})


class _Watch(Request):
    client_id: str = Field(alias="clientId")


# Routes that no single operation declares.
_BOARD_ROUTES: list[Operation[Any, Any]] = [
    BoardOperation("call_board_tool", _ToolCall, Data, "Call a board tool.", route=f"POST {BOARD}/mcp"),
    BoardOperation("download", _ToolCall, Download, "Call inspect.file-contents.", route=f"POST {BOARD}/mcp-raw"),
    BoardOperation(
        "watch", _Watch, Download, "The board's events.", route=f"GET {BOARD}/sse", media_types=("text/event-stream",)
    ),
]


def document() -> dict[str, Any]:
    routed = [operation for operation in (*operations(), *_BOARD_ROUTES) if operation.route]
    replies: dict[Any, None] = dict.fromkeys(
        [ErrorEnvelope, *(one.output for one in routed if one.output not in (Download, Data))]
    )
    _, schemas = models_json_schema([(reply, "serialization") for reply in replies], ref_template=_REFERENCE)
    for operation in routed:
        schemas["$defs"] |= operation.input.model_json_schema(ref_template=_REFERENCE).get("$defs", {})
    paths: dict[str, dict[str, Any]] = {}
    for operation in routed:
        method, path = operation.route.split()
        paths.setdefault(path, {})[method.lower()] = {
            "operationId": operation.name,
            "description": operation.description + (" Admins only." if operation.admin else ""),
            **_inputs(operation, method, path),
            "responses": _responses(operation),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Loreboard", "version": version("loreboard")},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _inputs(operation: Operation[Any, Any], method: str, path: str) -> dict[str, Any]:
    schema = operation.input.model_json_schema(ref_template=_REFERENCE)
    fields, required = schema["properties"], schema.get("required", [])
    for field in fields.values():
        if field.get("default", "") is None:
            del field["default"]
    content: dict[str, Any] = {}
    if isinstance(operation, BoardOperation) and operation.body_field:
        whole = fields.pop(operation.body_field, {})
        content = {"application/octet-stream": {}} if operation.raw_body else {"application/json": {"schema": whole}}
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": fields.pop(name, {"type": "string"})}
        for name in re.findall(r"{(\w+)", path)
    ]
    if method != "GET" and not content:
        body = {"type": "object", "properties": fields, "required": [name for name in required if name in fields]}
        content = {"application/json": {"schema": body}}
    else:
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": field}
            for name, field in fields.items()
        ]
    return {"parameters": parameters} | (
        {"requestBody": {"required": method != "DELETE", "content": content}} if content else {}
    )


def _responses(operation: Operation[Any, Any]) -> dict[str, Any]:
    responses: dict[str, Any] = {"default": _json("A failure, with its code", ErrorEnvelope)}
    if isinstance(operation, BoardOperation):
        responses = {"default": {"description": "A failure: {error, code}", "content": _ANY_JSON}}
    if operation.output is Download:
        responses["200"] = {"description": "The file", "content": {kind: {} for kind in operation.media_types}}
    elif operation.output is Data:
        responses["200"] = {"description": "Success", "content": _ANY_JSON}
    else:
        responses[str(operation.success)] = _json("Success", operation.output)
    if operation.output is Batch:
        responses["207"] = _json("At least one entry failed", operation.output)
    return responses


def _json(description: str, model: type) -> dict[str, Any]:
    schema = {"$ref": _REFERENCE.format(model=model.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}

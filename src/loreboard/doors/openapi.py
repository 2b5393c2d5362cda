"""The OpenAPI document, made from the operations' declarations."""

from importlib.metadata import version
from typing import Any

from pydantic.json_schema import models_json_schema

from loreboard.model.api.base import Download, ErrorEnvelope, Operation
from loreboard.model.api.nodes import Batch
from loreboard.services.dispatch import OPERATIONS

_REFERENCE = "#/components/schemas/{model}"


def document() -> dict[str, Any]:
    routed = [operation for operation in OPERATIONS if operation.route]
    replies: dict[Any, None] = dict.fromkeys(
        [ErrorEnvelope, *(one.output for one in routed if one.output is not Download)]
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
    parameters = [
        {
            "name": name,
            "in": "path" if in_path else "query",
            "required": name in required,
            "schema": fields.pop(name),
        }
        for name in list(fields)
        if (in_path := f"{{{name}}}" in path) or method != "POST"
    ]
    if method != "POST":
        return {"parameters": parameters}
    body = {"type": "object", "properties": fields, "required": [name for name in required if name in fields]}
    return {
        "parameters": parameters,
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
    }


def _responses(operation: Operation[Any, Any]) -> dict[str, Any]:
    failure = _json("A failure, with its code", ErrorEnvelope)
    if operation.output is Download:
        content: dict[str, Any] = {media_type: {} for media_type in operation.media_types}
        return {"200": {"description": "The file", "content": content}, "default": failure}
    responses = {str(operation.success): _json("Success", operation.output), "default": failure}
    if operation.output is Batch:
        responses["207"] = _json("At least one entry failed", operation.output)
    return responses


def _json(description: str, model: type) -> dict[str, Any]:
    schema = {"$ref": _REFERENCE.format(model=model.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}

"""Every route that an operation declares."""

import re
from typing import Any

from loreboard.model.api.base import Download, Operation
from loreboard.model.api.boards import BoardOperation, Data
from loreboard.services.dispatch import operations
from tools.reference.fields import field_table
from tools.reference.markdown import anchor, blocks, code, plain, table

_INTRODUCTION = """# Routes

[REST and MCP](api.md) gives the rules that all routes share, and a server's `/openapi.json` every field of every
reply. Fields go in the query string of a `GET`, and otherwise in a JSON body. A `?` marks a key that a reply may leave
out. [OAuth](../operating/oauth.md#routes), a board's [tool calls](../guides/boards.md#tools) and its
[events](engine.md#events) have their routes on their own pages."""


def page() -> str:
    routed = sorted((one for one in operations() if one.route), key=lambda one: _place(one.route))
    index = ([f"[`{one.route}`](#{anchor(one.route)})", _first_sentence(one.description)] for one in routed)
    return blocks(_INTRODUCTION, table(("Route", "Does"), index), *map(_section, routed))


def _place(route: str) -> tuple[bool, str, int]:
    method, path = route.split()
    return not path.startswith("/v1"), path, ["GET", "POST", "PUT", "PATCH", "DELETE"].index(method)


def _first_sentence(text: str) -> str:
    return plain(re.split(r"(?<=\.)\s", text)[0]).removesuffix(".")


def _section(operation: Operation[Any, Any]) -> str:
    skip = re.findall(r"{(\w+)", operation.route)
    notes = [plain(operation.description), "Admins only." if operation.admin else ""]
    if isinstance(operation, BoardOperation) and operation.body_field:
        skip += [operation.body_field, *(("file_name", "content_type") if operation.raw_body else ())]
        if not operation.raw_body:
            notes.append(f"The body is the {operation.body_field}, and other fields go in the query string.")
    if operation.tool:
        notes.append(f"Also the tool [`{operation.name}`](tools.md#{operation.name}).")
    fields = field_table(operation.input.model_json_schema(), skip)
    return blocks(f"## `{operation.route}`", " ".join(filter(None, notes)), fields, _reply(operation))


def _reply(operation: Operation[Any, Any]) -> str:
    if operation.output is Data:
        return ""
    if operation.output is Download:
        return f"Returns {' or '.join(map(code, operation.media_types)) or 'a file'}."
    schema = operation.output.model_json_schema(mode="serialization")
    omitted = {name for name, field in operation.output.model_fields.items() if field.exclude_if}
    keys = ", ".join(code(name + "?" * (name in omitted)) for name in schema.get("properties", ()))
    return f"Returns {'' if operation.success == 200 else f'{operation.success} with '}{keys or 'an object'}."

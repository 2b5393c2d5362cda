"""The elements that edit `card_data`. Each shows what is at its target, so it never saves one thing over another."""

import re
from typing import Any, NamedTuple

from markupsafe import Markup

from loreboard.cards import contents
from loreboard.cards.card import as_list, as_object
from loreboard.cards.elements import DEFAULT_ROWS, json_of, properties, text_of
from loreboard.cards.numerals import is_number
from loreboard.model.values import Json
from loreboard.server.web.elements import shown
from loreboard.server.web.elements.element import Element

MAX_CHOICES = 500
_NUMERAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "json", dict: "json"}
_DECLARED = {"array": "json", "object": "json"} | {name: name for name in ("string", "number", "integer", "boolean")}


class Target(NamedTuple):
    # "" if the element cannot be edited.
    path: str
    value: Any
    # JSON for the first edit to start from, while the bound value is standing in for a target that is empty.
    initial: str = ""


class Field(NamedTuple):
    key: str
    title: str
    type: str
    schema: Json
    choices: list[Any]
    required: bool

    def holding(self, value: Any) -> str:
        """Return the kind of control for a value. One of the wrong type must not show as blank, or lose its lines."""
        if self.choices:
            return "choice"
        if isinstance(value, dict | list):
            return "json"
        if isinstance(value, str) and self.type in ("number", "integer") and _NUMERAL.fullmatch(value):
            return self.type
        if isinstance(value, str) and value:
            is_date = self.schema.get("format") == "date" and len(value) == 10 and value[4::3] == "--"
            return "date" if is_date else "lines" if "\n" in value else "string"
        if value not in (None, "") and (self.type == "boolean") != isinstance(value, bool):
            return _TYPES[type(value)]
        return "date" if self.schema.get("format") == "date" else self.type


def _target(element: Element) -> Target:
    is_standing_in = element.target and element.value is not None and element.at(element.target) is None
    return Target(element.target * element.editable, element.value, json_of(element.value) if is_standing_in else "")


def _field(
    key: str, schema: Any, example: Any, required: Any = (), choices: Any = None, unknown: str = "string"
) -> Field:
    schema = as_object(schema)
    kind = _DECLARED.get(text_of(schema.get("type"))) or _TYPES.get(type(example), unknown)
    limits = {name: schema[name] for name in ("minimum", "maximum") if is_number(schema.get(name))}
    words = {name: text_of(schema.get(name)) for name in ("format", "description", "placeholder")}
    listed = (as_list(choices) or as_list(schema.get("enum")))[:MAX_CHOICES]
    needed = schema.get("required") is True or key in as_list(required)
    return Field(key, text_of(schema.get("title") or key), kind, limits | words, listed, needed)


def _stored(element: Element, target: Target, fields: list[Field]) -> Json:
    """Return the values that an edit of these fields would replace. A form may show others in their place."""
    values = as_object(target.value if target.initial else element.at(element.target))
    return {field.key: values[field.key] for field in fields if field.key in values}


def editable_table(element: Element) -> Markup:
    target, schema = _target(element), element.options.get("schema")
    if not target.path or not isinstance(target.value, list | None):
        return shown.table(element)
    rows, declared = as_list(target.value), properties(schema)
    # Without a schema, a column has the type of its first value.
    sample = map(as_object, reversed(rows[:DEFAULT_ROWS]))
    examples = {key: one for row in sample for key, one in row.items() if one not in (None, "")}
    last = {} if rows else as_object(element.options.get("lastColumns"))
    names = element.columns(rows, known=last | declared)
    schemas = {name: {"type": last.get(name)} | as_object(declared.get(name)) for name in names}
    fields = [_field(name, schemas[name], examples.get(name), unknown="any") for name in names]
    if not fields:
        return shown.table(element) if rows else element.nothing("No rows, and no columns to add one by")
    width = sum(2 + len(field.choices) for field in fields)
    part = rows[: element.max_rows(width)]
    allowed = {name: element.options.get(name) is not False for name in ("addRow", "deleteRow")}
    return element.draw(
        "inputs.table", target=target, fields=fields, rows=part, hidden=len(rows) - len(part), **allowed
    )


def form(element: Element) -> Markup:
    target, schema = _target(element), element.options.get("fields")
    if not isinstance(target.value, dict | None):
        return shown.listing(element)
    values, declared, required = contents.form(element).value, properties(schema), as_object(schema).get("required")
    fields = [_field(key, declared.get(key), value, required) for key, value in values.items()]
    if not fields:
        return element.nothing("This form has no fields")
    return element.draw(
        "inputs.form", target=target, fields=fields, values=values, was=_stored(element, target, fields)
    )


def filters(element: Element) -> Markup:
    """Render a filter. Its bound value holds the choices, and its target what is chosen."""
    chosen, declared = contents.filters(element).value, properties(element.options.get("fields"))
    # JSONata gives one match as the item itself.
    listed = {key: one if isinstance(one, list | None) else [one] for key, one in as_object(element.bound).items()}
    fields = [_field(key, declared.get(key), "", choices=listed.get(key)) for key in chosen]
    if not fields:
        return element.nothing("Nothing to filter by yet")
    target = Target(element.target * element.editable, chosen)
    return element.draw("inputs.filters", target=target, fields=fields, was=_stored(element, target, fields))


def notes(element: Element) -> Markup:
    target = _target(element)
    if not target.path or not isinstance(target.value, str | None) or len(target.value or "") > 5 * element.room:
        return shown.listing(element)
    return element.draw("inputs.notes", target=target)


def todo(element: Element) -> Markup:
    target = _target(element)
    if not isinstance(target.value, list | None):
        return shown.listing(element)
    items = as_list(target.value)
    part = items[: len(items) - contents.todo(element).hidden]
    done = sum(bool(as_object(item).get("done")) for item in items)
    return element.draw("inputs.todo", target=target, items=part, done=done, total=len(items))

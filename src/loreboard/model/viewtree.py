"""Render a view tree as plain text, for terminals and models."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

# One part of a view tree: a JSON object whose `kind` is view, list, group, item, tree, table or text.
Component = dict[str, Any]

# A terminal would obey these.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PADDED_CHARS = 60


def view_text(view: Component) -> str:
    return _CONTROL.sub("\ufffd", "\n".join(_lines(view)))


def _lines(part: Component) -> Iterator[str]:
    match part["kind"]:
        case "view":
            yield _heading(part)
            yield ("-" if "span" in part else "=") * min(len(_heading(part)), 80)
            for child in part["children"]:
                yield from ["", *_lines(child)]
        case "group":
            yield _heading(part)
            yield from _indented((line for child in part["children"] for line in _lines(child)), "  ", "  ")
            yield from [f"  … and {part['omitted']:,} more"] if part.get("omitted") else []
        case "list":
            yield from (line for child in part["children"] for line in _lines(child))
        case "item":
            yield f"- {_item(part)}"
        case "tree":
            yield from _tree(part)
        case "table":
            yield from _table(part)
        case "text":
            yield ("error: " if part["role"] == "error" else "") + part["text"]


def _heading(part: Component) -> str:
    params = [f"{name}: {value}" for name, value in part.get("params", {}).items() if value not in part["title"]]
    done = ["{done:,} of {total:,} done".format(**part["progress"])] if "progress" in part else []
    return " · ".join([f"{part['title']} ({part['count']:,})", *params, *done])


def _item(item: Component) -> str:
    state = ", ".join(filter(None, [item["status"], item.get("flag") and f"⚠ {item['flag']}"]))
    name = item["label"] if item["id"] in item["label"].split() else f"{item['id']}: {item['label']}"
    return f"{name} [{state}]" if state else name


def _indented(lines: Iterable[str], first: str, rest: str) -> Iterator[str]:
    return ((rest if number else first) + line for number, line in enumerate(lines))


def _tree(tree: Component) -> Iterator[str]:
    yield " ".join(filter(None, [tree["label"], _item(tree["item"]), tree.get("repeat") and "(repeat)"]))
    for number, child in enumerate(tree["children"], 1):
        yield from _indented(_tree(child), *(("└─ ", "   ") if number == len(tree["children"]) else ("├─ ", "│  ")))


def table_rows(table: Component) -> list[list[str]]:
    rows = [table["columns"], *(row["cells"] for row in table["rows"])]
    # Without the id, a reader of the text could not look a row up. A shared view has only the ids that it draws.
    if "id" not in table["columns"] and all("id" in row for row in table["rows"]):
        rows = [[name, *cells] for cells, name in zip(rows, ["id", *(row["id"] for row in table["rows"])], strict=True)]
    return rows


def _table(table: Component) -> Iterator[str]:
    rows = table_rows(table)
    widths = [min(max(map(len, column)), _PADDED_CHARS) for column in zip(*rows, strict=True)]
    for cells in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        yield "  ".join(map(str.ljust, cells, widths)).rstrip()

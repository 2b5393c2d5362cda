"""The guide to the card format that `discover.source-kinds` gives an agent."""

from loreboard.model.values import Json

_ORDERS = {
    "id": "orders",
    "meta": {"title": "Orders"},
    "card_data": {"rows": [{"item": "rope", "qty": 2, "price": 7.5}, {"item": "buoy", "qty": 1, "price": 40}]},
    "provides": [{"bindTo": "orders", "ref": "card_data.rows"}],
    "view": {"elements": [{"kind": "editable-table", "data": {"bind": "card_data.rows", "writeTo": "card_data.rows"}}]},
}
_SPEND = {
    "id": "spend",
    "meta": {"title": "Spend"},
    "requires": ["orders"],
    "source_defs": [{"bindTo": "market", "outputFile": "market.json", "mock": "quotes"}],
    "compute": [
        {"bindTo": "lines", "expr": '[requires.orders.{"label": item, "value": qty * price}]'},
        {"bindTo": "total", "expr": "$sum(computed_values.lines.value)"},
        {"bindTo": "quoted", "expr": "$count(fetched_sources.market.quoteResponse.result)"},
    ],
    "series": [{"bindTo": "trend", "ref": "computed_values.total", "max": 50}],
    "provides": [{"bindTo": "spend", "ref": "computed_values.total"}],
    "view": {
        "elements": [
            {"kind": "metric", "label": "Total", "data": {"bind": "computed_values.total"}},
            {"kind": "table", "data": {"bind": "computed_values.lines"}},
            {"kind": "chart", "data": {"bind": "computed_values.trend", "chartType": "line"}},
            {"kind": "metric", "label": "Quotes", "data": {"bind": "computed_values.quoted"}},
        ],
        "layout": {"board": {"col": 6, "order": 2}},
    },
}

GUIDE: Json = {
    "steps": [
        "A card waits for the tokens it requires, fetches its sources, computes, then publishes tokens of its own. "
        "It runs again when it is edited or a token it requires changes.",
        "See a source's real shape with preflight.run-single-source-in-candidate-card.",
        "Try the card with preflight.run-one-cycle-with-candidate-card, giving each required token in mock_requires.",
        "Save it with manage.upsert-card, and read its values with inspect.card-definition-and-runtime.",
        "As MCP tools, these names have _ for each . and -.",
    ],
    "keys": {
        "id": "The only required key. No keys but these are allowed.",
        "meta": "{title, tags}",
        "card_data": "The card's own data, any object. Its key files is reserved for attachments.",
        "requires": "Token names, not card ids. Only tokens listed here appear as requires.<token>.",
        "source_defs": "[{bindTo, outputFile, <one key of sourceKinds>, projections?, refreshEvery?}]. The result is "
        "fetched_sources.<bindTo>. outputFile is any name unique in the card. projections maps names to JSONata over "
        "card_data and requires, and {{name}} in the source stands for one.",
        "compute": "[{bindTo, expr}], JSONata, in order. Each result is computed_values.<bindTo> for later steps.",
        "series": "[{bindTo, ref, max?}]. Each good run appends {date, value} to computed_values.<bindTo>, which views "
        "and provides can read but steps cannot. ref leads to a number or short text; max is 1 to 1000 (100).",
        "provides": "[{bindTo: <token>, ref: <path>}]. Tokens are shared by the whole board.",
        "view": "{elements: [{kind, label?, visible?: <path>, data: {bind: <path>, <options>}}], "
        "layout?: {board: {col: <width, 1 to 12>, order}}, features?: {chat, notes, refresh}}",
    },
    "paths": "ref, bind, writeTo and visible are dot paths, not JSONata: card_data, requires, fetched_sources or "
    "computed_values, then keys. rows.0 is an item and rows.length a count. writeTo must be under card_data.",
    "elementKinds": {
        "metric": "a scalar, or {value, label, detail}",
        "table": "rows; columns (field names), maxRows, sortable, placeholder",
        "editable-table": "rows; writeTo, columns, schema.properties.<column>.type, addRow, deleteRow",
        "chart": "rows such as {label, value} or {date, value}; chartType: bar, line, pie or doughnut",
        "form": "an object; writeTo, fields (a JSON Schema with properties)",
        "filter": "{field: [choices]}; writeTo, fields",
        "list": "scalars, rows or an object; maxRows, placeholder",
        "notes": "a string; writeTo",
        "todo": "[{text, done}]; writeTo",
        "alert": 'a number; thresholds such as {"green": "<=30", "amber": "<=60"}, else red',
        "badge": "a scalar; colorMap from value to success, warning, danger, info or secondary",
        "text": "a scalar; style (heading, muted), hideIfEmpty",
        "narrative": "a string",
        "markdown": "a string",
        "actions": "no bind; buttons: [{id, label}]. A click sets card_data.lastAction.buttonId",
        "ref": "anything; viewBind is a path to the name of the kind to show it as; fallbackKind",
        "custom": "anything, shown as JSON",
    },
    "jsonata": [
        "Start paths at a namespace, without $: requires.orders.price. A wrong path is undefined, not an error, and "
        "an undefined result leaves its key out. Give a default with x ?? 0.",
        "One match is the item itself and none is undefined, also from $map and $filter. Wrap rows in [ ].",
        "Inside rows[…] and rows.(…), names are fields of the row. Reach the rest by $$: rows[qty > $$.card_data.min].",
        "A name with a hyphen or space needs backticks: requires.`open-orders`.",
        "Compare with = and !=, combine with and, or and $not(), join text with &. Quote object keys.",
        "Variables go in a block: ($rate := 2; $sum(requires.orders.(qty * $rate))).",
        "Group with rows{region: $sum(amount)}, sort with rows^(>amount), take five with (rows)[[0..4]].",
        "Text is not a number: use $number(x). $round takes halves to even. Division by zero gives null.",
        "$sum, $max, $min and $average pass over blank cells. Regular expressions are JavaScript's.",
        "While a source has no result, no step runs and dependants wait, unless one tests $exists(fetched_sources.x).",
        "A step that fails or runs too long leaves its key out, and later steps still run.",
    ],
    "examples": [_ORDERS, _SPEND],
}

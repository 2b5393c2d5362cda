"""Cards to start from in the editor. Each can be saved as it is, and needs no other card."""

STARTERS = {
    "number": (
        "A number",
        """\
id: budget
meta:
  title: Budget left
# The card's own data.
card_data:
  budget: 12000
  spent: [1800, 2450, 900]
# Steps are JSONata, and run in order.
compute:
  - bindTo: left
    expr: card_data.budget - $sum(card_data.spent)
# Another card gets this with `requires: [budget_left]`.
provides:
  - bindTo: budget_left
    ref: computed_values.left
view:
  elements:
    - kind: metric
      label: Left to spend
      data: {bind: computed_values.left}
""",
    ),
    "graph": (
        "From the graph",
        """\
id: next-up
meta:
  title: Next up
# A graph source needs no token, and refreshes when the graph changes.
# In place of queue, try select: {type: decision} or digest: some words.
source_defs:
  - bindTo: queue
    outputFile: queue.json
    graph:
      queue: {limit: 10}
compute:
  - bindTo: rows
    expr: '[fetched_sources.queue.items.{"Work": title, "Why": why}]'
view:
  elements:
    - kind: table
      data:
        bind: computed_values.rows
        placeholder: Nothing is queued.
""",
    ),
    "table": (
        "Table and chart",
        """\
id: estimates
meta:
  title: Estimates
card_data:
  rows:
    - {area: Design, days: 4}
    - {area: Build, days: 11}
    - {area: Test, days: 6}
provides:
  - bindTo: estimates
    ref: card_data.rows
view:
  elements:
    - kind: chart
      data: {bind: card_data.rows, chartType: bar}
    - kind: editable-table
      data:
        bind: card_data.rows
        schema: {properties: {days: {type: number}}}
""",
    ),
    "url": (
        "From a URL",
        """\
id: open-issues
meta:
  title: Open issues
# Any address that answers with JSON.
source_defs:
  - bindTo: repository
    outputFile: repository.json
    refreshEvery: 3600
    urls:
      url: https://api.github.com/repos/python/cpython
view:
  elements:
    - kind: metric
      label: Issues and pull requests
      data: {bind: fetched_sources.repository.open_issues_count}
""",
    ),
    "todo": (
        "A checklist",
        """\
id: checklist
meta:
  title: Before we ship
card_data:
  items:
    - {text: Write the release notes, done: true}
    - {text: Tell support, done: false}
view:
  elements:
    - kind: todo
      data: {bind: card_data.items, writeTo: card_data.items}
""",
    ),
}

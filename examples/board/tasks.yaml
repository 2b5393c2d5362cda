# Data kept on the card itself, and offered to other cards as the token `tasks`.
id: tasks
meta:
  title: Release tasks
card_data:
  rows:
    - {task: Import from CSV, owner: Backend, days: 5, done: true}
    - {task: Rate limits, owner: Backend, days: 4, done: false}
    - {task: Dark theme, owner: Web, days: 3, done: false}
    - {task: Keyboard shortcuts, owner: Web, days: 2, done: false}
    - {task: Upgrade guide, owner: Docs, days: 1, done: false}
provides:
  - {bindTo: tasks, ref: card_data.rows}
view:
  elements:
    - kind: editable-table
      data: {bind: card_data.rows, writeTo: card_data.rows, columns: [task, owner, days, done]}

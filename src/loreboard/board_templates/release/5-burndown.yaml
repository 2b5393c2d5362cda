id: burndown
meta: {title: Burndown}
requires: [project]
source_defs:
  - bindTo: flow
    outputFile: flow.json
    projections: {project: requires.project}
    graph: {analytics: {project: "{{project}}", type: "task,issue", weeks: 8, top: 0}}
compute:
  - {bindTo: weeks, expr: '[fetched_sources.flow.weekly.{"week": $substringAfter(week, "-"), "open": backlog}]'}
provides:
  - {bindTo: open_work, ref: fetched_sources.flow.wip.open}
  - {bindTo: project_warning, ref: fetched_sources.flow.project_warning}
view:
  layout: {board: {col: 5, order: 3}}
  elements:
    - {kind: chart, label: Open tasks and issues, data: {bind: computed_values.weeks, chartType: line}}
    - {kind: text, data: {bind: fetched_sources.flow.project_warning, style: muted, hideIfEmpty: true}}

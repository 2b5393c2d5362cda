# Runs again whenever `tasks` changes.
id: workload
meta:
  title: Work left
requires: [tasks]
compute:
  - bindTo: open
    expr: "[requires.tasks[done != true]]"
  - bindTo: days
    expr: $sum([0, computed_values.open.days])
  - bindTo: by_owner
    expr: |
      [$each(computed_values.open{owner: $sum(days)}, function($days, $owner) {
        {"label": $owner, "value": $days}
      })]
provides:
  - {bindTo: days_left, ref: computed_values.days}
view:
  elements:
    - {kind: metric, label: Days of work, data: {bind: computed_values.days}}
    - {kind: chart, label: By owner, data: {bind: computed_values.by_owner, chartType: bar}}

id: verdict
meta: {title: "Can we ship?"}
requires: [github, ci, blockers, open_work, project_warning]
compute:
  # A project that does not exist has no blockers either.
  - bindTo: verdict
    expr: |
      $exists(requires.project_warning) ? "unknown project"
        : requires.ci = "failing" ? "CI failing"
        : requires.blockers > 0 ? "blocked"
        : requires.ci = "running" ? "waiting for CI"
        : requires.ci = "no runs" ? "no CI"
        : requires.ci = "needs a look" ? "check CI"
        : requires.ci != "passing" ? "CI unknown"
        : requires.ci = "passing" and requires.blockers = 0 ? "ready"
        : "unknown"
  - bindTo: subject
    expr: 'requires.github.url ? requires.github.repository & ", branch " & requires.github.branch : "No repository"'
view:
  layout: {board: {col: 3, order: 1}}
  elements:
    - kind: badge
      label: Verdict
      data:
        bind: computed_values.verdict
        colorMap:
          ready: success
          blocked: danger
          CI failing: danger
          unknown project: danger
          waiting for CI: info
          no CI: warning
          check CI: warning
          CI unknown: warning
    - {kind: text, data: {bind: computed_values.subject, style: muted}}
    - {kind: text, data: {bind: requires.project_warning, hideIfEmpty: true}}
    - {kind: metric, label: Blockers, data: {bind: requires.blockers}}
    - {kind: metric, label: Open tasks and issues, data: {bind: requires.open_work}}

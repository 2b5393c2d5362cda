id: ci
meta: {title: CI on the release branch}
requires: [github]
source_defs:
  - bindTo: runs
    outputFile: runs.json
    refreshEvery: 300
    projections:
      repository: 'requires.github.url ? requires.github.url : $error("set the repository in Settings")'
      branch: $encodeUrlComponent(requires.github.branch)
    # Only pushes: Dependabot's runs, and bots' that answer issues, are also filed under the default branch.
    urls:
      url: "{{repository}}/actions/runs?branch={{branch}}&event=push&exclude_pull_requests=true&per_page=100"
      cacheTimeout: 30
      headers: {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}
compute:
  # A skipped run tested nothing, so it neither passes nor hides the failure before it.
  - bindTo: rows
    expr: |
      ($runs := [fetched_sources.runs.workflow_runs[event = "push" and conclusion != "skipped"]];
       [$map($distinct([$runs.workflow_id]), function($id) {(
         $run := ($runs[workflow_id = $id]^(>id))[0];
         {"workflow": $run.name, "result": $run.status = "completed" ? $run.conclusion : "running"}
       )})])
  - bindTo: state
    expr: |
      ($rows := computed_values.rows;
       $not($exists(fetched_sources.runs.workflow_runs)) ? "unknown"
         : $count($rows) = 0 ? "no runs"
         : $count($rows[result in ["failure", "timed_out", "startup_failure"]]) > 0 ? "failing"
         : $count($rows[result = "running"]) > 0 ? "running"
         : "success" in $rows.result and $count($rows[$not(result in ["success", "neutral"])]) = 0 ? "passing"
         : "needs a look")
provides:
  - {bindTo: ci, ref: computed_values.state}
view:
  layout: {board: {col: 4, order: 2}}
  elements:
    - kind: badge
      data: {bind: computed_values.state, colorMap: {passing: success, failing: danger, running: info, needs a look: warning}}
    - {kind: table, data: {bind: computed_values.rows, columns: [workflow, result], placeholder: No push has run a workflow.}}

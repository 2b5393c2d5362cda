id: pulls
meta: {title: Open pull requests}
requires: [github]
source_defs:
  - bindTo: pulls
    outputFile: pulls.json
    refreshEvery: 300
    projections: &repository
      repository: 'requires.github.url ? requires.github.url : $error("set the repository in Settings")'
      branch: $encodeUrlComponent(requires.github.branch)
    urls:
      url: "{{repository}}/pulls?state=open&base={{branch}}&per_page=100"
      maxPages: 2
      cacheTimeout: 30
      headers: &headers {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}
  - bindTo: runs
    outputFile: runs.json
    refreshEvery: 300
    projections: *repository
    urls:
      url: "{{repository}}/actions/runs?exclude_pull_requests=true&per_page=100"
      cacheTimeout: 30
      headers: *headers
compute:
  - bindTo: rows
    expr: |
      ($runs := fetched_sources.runs.workflow_runs[event in ["pull_request", "push"] and conclusion != "skipped"];
       [$map([fetched_sources.pulls], function($pull) {(
         $own := [$runs[head_sha = $pull.head.sha]];
         $latest := [$map($distinct([$own.workflow_id]), function($id) { ($own[workflow_id = $id]^(>id))[0] })];
         {"number": $pull.number,
          "title": ($pull.draft ? "Draft: " : "") & $pull.title,
          "author": $pull.user.login & "",
          "ci": $count($latest) = 0 ? "no recent run"
            : $count($latest[conclusion in ["failure", "timed_out", "startup_failure"]]) > 0 ? "failing"
            : $count($latest[status != "completed"]) > 0 ? "running"
            : "success" in $latest.conclusion and $count($latest[$not(conclusion in ["success", "neutral"])]) = 0
              ? "passing"
            : "needs a look"}
       )})])
view:
  layout: {board: {col: 8, order: 5}}
  elements:
    - kind: table
      data: {bind: computed_values.rows, columns: [number, title, author, ci], placeholder: No open pull requests.}

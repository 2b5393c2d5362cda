id: settings
meta: {title: Settings}
card_data:
  settings: {repository: "", branch: main, api: "https://api.github.com", project: ""}
compute:
  - bindTo: github
    expr: |
      ($s := card_data.settings;
       $repository := $trim($s.repository & "");
       {"url": $contains($repository, /^[\w.-]+\/[\w.-]+$/)
          ? $replace($trim($s.api & ""), /\/+$/, "") & "/repos/" & $repository : "",
        "repository": $repository,
        "branch": $s.branch ? $trim($s.branch) : "main"})
  - bindTo: hint
    expr: 'computed_values.github.url ? "" : "Give the repository as owner/name to see its pull requests and CI."'
  - {bindTo: project, expr: '$trim(card_data.settings.project & "")'}
provides:
  - {bindTo: github, ref: computed_values.github}
  - {bindTo: project, ref: computed_values.project}
view:
  layout: {board: {col: 4, order: 6}}
  elements:
    - {kind: text, data: {bind: computed_values.hint, hideIfEmpty: true}}
    - kind: form
      data:
        bind: card_data.settings
        writeTo: card_data.settings
        fields:
          properties:
            repository: {title: "Repository (owner/name)", type: string}
            branch: {title: Release branch, type: string}
            api: {title: API base URL, type: string}
            project: {title: Project in the graph (empty for all), type: string}

# Joins another card's result with a form, and keeps the answer's trend.
id: forecast
meta:
  title: Forecast
requires: [days_left]
card_data:
  team: {people: 2}
compute:
  - bindTo: working_days
    expr: $ceil(requires.days_left / card_data.team.people)
series:
  - {bindTo: trend, ref: computed_values.working_days, max: 50}
view:
  elements:
    - kind: alert
      label: Working days to release
      data:
        bind: computed_values.working_days
        thresholds: {green: <=5, amber: <=10}
    - kind: form
      data:
        bind: card_data.team
        writeTo: card_data.team
        fields:
          properties:
            people: {title: People, type: integer, minimum: 1}
    - {kind: chart, label: Trend, data: {bind: computed_values.trend, chartType: line}}

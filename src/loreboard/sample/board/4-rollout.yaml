id: rollout
meta: {title: Checkout rollout}
card_data:
  routes:
    - {route: Islands, payments: 1840, failed: 22}
    - {route: Fjord, payments: 960, failed: 17}
    - {route: Night, payments: 410, failed: 15}
compute:
  - {bindTo: failing, expr: '$round(100 * $sum(card_data.routes.failed) / $sum(card_data.routes.payments), 1)'}
  - {bindTo: under_limit, expr: 'computed_values.failing < 2'}
  - {bindTo: by_route, expr: '[card_data.routes.{"route": route, "failed %": $round(100 * failed / payments, 1)}]'}
view:
  layout: {board: {col: 4, order: 4}}
  features: {chat: true}
  elements:
    - {kind: alert, label: "Failed payments, %", data: {bind: computed_values.failing, thresholds: {green: "<2", amber: "<=4"}}}
    - {kind: chart, data: {bind: computed_values.by_route, chartType: bar}}
    - kind: editable-table
      data:
        bind: card_data.routes
        columns: [route, payments, failed]
        schema: {properties: {payments: {type: integer}, failed: {type: integer}}}

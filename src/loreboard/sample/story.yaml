# An invented team's last weeks, replayed through the real operations so that history and analytics have something to show.
# Each step happens `ago` days before now. It writes files from nodes/, or calls an operation by its name.
people:
  you: You
  ingrid: Ingrid Solheim
  tomas: Tomas Berg
  amara: Amara Okafor
steps:
  - {ago: 56, by: ingrid, write: [repo-harbor, dec-first-to-pay, task-vehicle-fares]}
  - {ago: 55, by: amara, write: [norm-no-marketing-mail, task-seat-map, task-receipt-mail]}
  - {ago: 54, by: tomas, write: [spec-payment-provider, task-refund-flow, task-webhook-dedupe, issue-double-booking]}
  - {ago: 52, by: ingrid, write: [task-load-test, task-wallet-tickets, task-waitlist]}
  - {ago: 48, by: you, write: [dec-seat-hold]}
  - {ago: 48, by: you, set_status: {id: dec-first-to-pay, status: superseded}}
  - {ago: 47, by: ingrid, via: mcp, write: [dec-postgres-locks, task-expiry-sweep]}
  - {ago: 46, by: you, write: [task-rollout-checkout]}
  - {ago: 46, by: you, add_edge: {id: person-you, type: stewards, to: dec-seat-hold}}
  - {ago: 46, by: tomas, add_edge: {id: person-tomas, type: stewards, to: spec-payment-provider}}
  - {ago: 46, by: ingrid, add_edge: {id: person-ingrid, type: stewards, to: dec-postgres-locks}}
  - {ago: 45, by: amara, write: [task-screen-reader]}
  - {ago: 40, by: tomas, set_status: {id: issue-double-booking, status: resolved}}
  - {ago: 38, by: tomas, write: [dec-integer-money]}
  - {ago: 34, by: amara, write: [art-seat-map]}
  - {ago: 34, by: amara, set_status: {id: task-seat-map, status: done}}
  - {ago: 31, by: ingrid, write: [inc-timetable-dst, norm-utc, brief-harbor]}
  - {ago: 26, by: amara, via: mcp, write: [art-receipts]}
  - {ago: 26, by: amara, via: mcp, set_status: {id: task-receipt-mail, status: done}}
  - {ago: 24, by: ingrid, write: [lens-tasks-by-person, workspace-standup, wf-release]}
  - {ago: 23, by: tomas, set_status: {id: wf-release, status: active}}
  - {ago: 19, by: tomas, write: [art-bulk-refunds]}
  - {ago: 19, by: tomas, set_status: {id: task-refund-flow, status: done}}
  - {ago: 17, by: ingrid, write: [dec-fares-by-metre]}
  - {ago: 17, by: ingrid, set_status: {id: task-vehicle-fares, status: done}}
  - {ago: 10, by: tomas, via: mcp, write: [dec-idempotent-webhooks]}
  - {ago: 10, by: tomas, via: mcp, set_status: {id: task-webhook-dedupe, status: done}}
  - {ago: 9, by: ingrid, add_edge: {id: dec-seat-hold, type: governed-by, to: norm-utc}}
  - {ago: 2.2, by: tomas, via: mcp, write: [issue-late-webhook]}
  - {ago: 1.3, by: amara, write: [schema-risk]}
  - ago: 1.1
    by: amara
    ask_question: {text: "Should a hold last longer for a group of more than eight?", mentions: [dec-seat-hold]}
  - {ago: 0.3, by: ingrid, via: mcp, write: [art-load-test]}
  - {ago: 0.3, by: ingrid, via: mcp, set_status: {id: task-load-test, status: done}}
  - ago: 0.2
    by: tomas
    via: mcp
    ask_question: {text: "When a payment arrives after its hold ended, do we refund or reseat?", mentions: [dec-seat-hold]}
  - {ago: 0.15, by: amara, via: mcp, capture: {text: "Kiosk 1024px", project: harbor}}
  - {ago: 0.1, by: tomas, via: mcp, write: [dec-retry-forever]}
  - {ago: 0.05, by: ingrid, start_run: {id: wf-release, inputs: {ref: v2.4.0}}}
  - {ago: 0.045, by: ci, claim_step: {sid: build}}
  - ago: 0.04
    by: ci
    complete_step: {sid: build, lease: 1, status: succeeded, result: {image: "harbor:2.4.0"}, log: "412 tests passed"}
  - {ago: 0.03, by: tomas, create_board: {id: harbor, label: Harbor launch}}
  - {ago: 0.03, by: tomas, load: harbor}
  - ago: 0.02
    by: you
    record_card:
      board: harbor
      card_id: rollout
      title: Keep rolling out the new checkout
      note: We add one route a day to the new checkout rollout, without waiting for the late webhooks to be fixed.
      assumes: {value: under_limit, text: failed payments stay under 2%}
      mentions: [task-rollout-checkout, issue-late-webhook]
  - {ago: 0.002, by: ingrid, claim: {id: task-expiry-sweep}}

id: notes
meta: {title: Stand-up notes}
card_data:
  text: Tomas has the late webhook. The rollout goes on meanwhile.
view:
  layout: {board: {col: 4, order: 8}}
  elements:
    - {kind: notes, data: {bind: card_data.text, writeTo: card_data.text}}

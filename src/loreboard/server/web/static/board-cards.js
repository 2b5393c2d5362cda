// Putting newly drawn cards on the page.

import { call } from "./api.js";
import { nameItems } from "./board-items.js";
import { keepSorted } from "./board-sort.js";
import { morph, parse } from "./morph.js";

export const grid = document.getElementById("cards");
export const livePath = `/boards/${grid.dataset.board}/live`;

// Moves that are shown before the server has them: a card's id, and the id of the card that it follows, if any.
export const moves = new Map();

let order = [...grid.children].map((card) => card.id);

function update(old, fresh) {
  keepSorted(fresh);
  for (const items of fresh.querySelectorAll("[data-items]")) {
    const before = old.querySelector(`#${items.closest(".element").id} [data-items]`);
    if (before) nameItems(before, items);
  }
  morph(old, fresh);
}

function shownOrder() {
  let shown = order;
  for (const [id, after] of moves) {
    shown = shown.filter((one) => one !== id);
    shown.splice(shown.indexOf(after) + 1, 0, id);
  }
  return shown;
}

export function arrange() {
  const staying = new Set(order);
  for (const card of [...grid.children]) if (!staying.has(card.id)) card.remove();
  // Moving a card would take its focus away, so the others are placed around the one that has it.
  let cursor = grid.firstElementChild;
  for (const card of shownOrder().map((id) => document.getElementById(id)).filter(Boolean)) {
    if (card === cursor || card.contains(document.activeElement)) cursor = card.nextElementSibling;
    else grid.insertBefore(card, cursor);
  }
  document.getElementById("no-cards").hidden = order.length > 0;
}

// `cards` are [id, when it was made, HTML]. `order`, if it has changed, has the id of every card.
export function apply(news) {
  order = news.order ?? order;
  let isRearranged = Boolean(news.order);
  for (const [id, made, html] of news.cards ?? []) {
    const old = document.getElementById(id);
    if (old && Number(old.dataset.made) >= made) continue;
    const fresh = parse(html).firstElementChild;
    if (old) update(old, fresh);
    else grid.append(fresh), (isRearranged = true);
  }
  if (isRearranged) arrange();
  if (news.cards || news.order) document.dispatchEvent(new Event("drawn"));
}

// Bring one card up to date without waiting for the stream.
export async function redraw(card) {
  const fresh = parse(await call("GET", `${livePath}/${encodeURIComponent(card.dataset.card)}`)).firstElementChild;
  if (!fresh || Number(fresh.dataset.made) < Number(card.dataset.made)) return;
  update(card, fresh);
  document.dispatchEvent(new Event("drawn"));
}

// Moving and resizing cards: by dragging, or by picking one up and using the arrow keys or the bar's buttons.
// A change shows at once as a preview, which lasts until the stream brings the saved card.

import { call } from "./api.js";
import { arrange, grid, moves } from "./board-cards.js";
import { showFailure } from "./forms.js";

const [COLUMNS, STEP_PX, MIN_STEPS, MAX_STEPS] = [12, 100, 2, 8];
const [SLOP_PX, EDGE_PX, SCROLL_PX] = [6, 80, 14];
const KEYS = { ArrowLeft: "earlier", ArrowUp: "earlier", ArrowRight: "later", ArrowDown: "later" };
const SHIFTED_KEYS = { ArrowLeft: "narrower", ArrowUp: "shorter", ArrowRight: "wider", ArrowDown: "taller" };

const [bar, said, marker, trouble] = ["arranging", "arranged", "drop-marker", "arrange-trouble"].map((id) => document.getElementById(id));
// A narrower screen chooses the sizes itself.
const isWide = matchMedia("(min-width: 1001px)");

// By card: { after, columns, height } as far as they were changed, and `revision` once that is saved.
const previews = new Map();
let held = null;
let drag = null;
let saving = Promise.resolve();

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const titleOf = (card) => card.querySelector("h2").textContent;
const sizeOf = (card, name) => previews.get(card)?.[name] ?? Number(card.dataset[name]);

function describe(card) {
  const place = `position ${[...grid.children].indexOf(card) + 1} of ${grid.children.length}`;
  if (!isWide.matches) return `${titleOf(card)}: ${place}.`;
  const height = sizeOf(card, "height");
  return `${titleOf(card)}: ${place}, ${sizeOf(card, "columns")} of ${COLUMNS} columns${height ? `, at least ${height * STEP_PX} pixels high` : ""}.`;
}

function say(text) {
  said.textContent = bar.querySelector("[data-where]").textContent = text;
}

// Redrawing a card resets its attributes, so this runs after every redraw too.
function paint() {
  if (held && !held.querySelector("[data-move]")?.isConnected) cancel();
  for (const [card, preview] of previews) {
    if (!card.isConnected || Number(card.dataset.revision) >= preview.revision) forget(card);
    else for (const name of ["columns", "height"]) card.style.setProperty(`--${name}`, preview[name] ?? "");
  }
  held?.classList.add("held");
  held?.querySelector("[data-move]").setAttribute("aria-pressed", "true");
  if (drag?.isMoving && drag.isUnderWay) {
    drag.card.classList.add("dragged");
    drag.card.style.translate = `${drag.x + scrollX - drag.fromX}px ${drag.y + scrollY - drag.fromY}px`;
  }
}

function preview(card, change) {
  previews.set(card, { ...previews.get(card), ...change, revision: undefined });
  if ("after" in change) {
    moves.delete(card.id);
    moves.set(card.id, change.after?.id);
    arrange();
  }
  paint();
}

function forget(card) {
  previews.delete(card);
  card.style.cssText = "";
  if (moves.delete(card.id)) arrange();
}

// Only what was changed is sent, so a teammate's resize survives our move.
function save(card) {
  const sent = previews.get(card);
  if (!sent || sent.revision) return say(`${titleOf(card)} stays where it is.`);
  const fields = { columns: sent.columns, height: sent.height, after: "after" in sent ? (sent.after?.dataset.card ?? "") : undefined };
  // One at a time, so that moves apply in the order they were made.
  saving = saving.then(async () => {
    try {
      sent.revision = (await call("POST", `/api/boards/${grid.dataset.board}/cards/${encodeURIComponent(card.dataset.card)}/place`, fields)).revision;
      showFailure(trouble);
      if (!held) say(`Saved. ${describe(card)}`);
      paint();
    } catch (failure) {
      forget(card);
      showFailure(trouble, { message: `${titleOf(card)} is back as it was. ${failure.message}` });
    }
  });
}

function pickUp(card) {
  held = card;
  bar.hidden = false;
  paint();
  say(describe(card));
}

function putDown() {
  const card = held;
  const handle = card.querySelector("[data-move]");
  if (bar.contains(document.activeElement)) handle?.focus();
  [held, bar.hidden] = [null, true];
  card.classList.remove("held");
  handle?.setAttribute("aria-pressed", "false");
  return card;
}

function cancel() {
  const card = putDown();
  forget(card);
  say(`Cancelled. ${titleOf(card)} is back as it was.`);
}

const stepsOf = (pixels) => (pixels < MIN_STEPS * STEP_PX - STEP_PX / 2 ? 0 : Math.min(Math.round(pixels / STEP_PX), MAX_STEPS));

const STEPS = {
  earlier: (card) => card.previousElementSibling && { after: card.previousElementSibling.previousElementSibling },
  later: (card) => card.nextElementSibling && { after: card.nextElementSibling },
  narrower: (card) => ({ columns: Math.max(sizeOf(card, "columns") - 1, 1) }),
  wider: (card) => ({ columns: Math.min(sizeOf(card, "columns") + 1, COLUMNS) }),
  shorter: (card) => ({ height: stepsOf((sizeOf(card, "height") - 1) * STEP_PX) }),
  taller: (card) => ({ height: clamp(Math.floor(card.offsetHeight / STEP_PX) + 1, MIN_STEPS, MAX_STEPS) }),
};

function step(name) {
  const change = STEPS[name](held);
  if (change) preview(held, change);
  held.scrollIntoView({ block: "nearest" });
  say(describe(held));
}

// Return the card that the dragged one would follow if dropped now (null for none), and mark that place.
function aim() {
  const { card, x, y, home } = drag;
  const boxOf = (one) => (one === card ? new DOMRect(home.x - scrollX, home.y - scrollY, home.width, home.height) : one.getBoundingClientRect());
  const distance = (box) => Math.hypot(x - clamp(x, box.left, box.right), y - clamp(y, box.top, box.bottom));
  const [near, box] = [...grid.children].map((one) => [one, boxOf(one)]).reduce((best, next) => (distance(next[1]) < distance(best[1]) ? next : best));
  const isStacked = box.width > 0.9 * grid.offsetWidth;
  const isAfter = y > box.bottom || (isStacked ? y > box.top + box.height / 2 : x > box.left + box.width / 2);
  const [left, top, width, height] = isStacked
    ? [box.left, isAfter ? box.bottom + 4 : box.top - 8, box.width, 4]
    : [isAfter ? box.right + 6 : box.left - 10, box.top, 4, box.height];
  Object.assign(marker.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  marker.hidden = near === card;
  const after = isAfter ? near : near.previousElementSibling;
  return after === card ? card.previousElementSibling : after;
}

function stretch() {
  const { card, home, columns } = drag;
  const [across, down] = [drag.x + scrollX - drag.fromX, drag.y + scrollY - drag.fromY];
  const wanted = clamp(columns + Math.round(across / (grid.offsetWidth / COLUMNS)), 1, COLUMNS);
  preview(card, {
    columns: wanted === Number(card.dataset.columns) ? undefined : wanted,
    height: Math.abs(down) < STEP_PX / 2 ? undefined : stepsOf(home.height + down),
  });
}

// Runs every frame, because the page scrolls under a pointer that rests at its edge.
function follow() {
  if (!drag) return;
  if (!drag.card.isConnected) return endDrag();
  if (drag.isMoving) {
    scrollBy(0, drag.y < EDGE_PX ? -SCROLL_PX : drag.y > innerHeight - EDGE_PX ? SCROLL_PX : 0);
    aim();
    paint();
  } else stretch();
  drag.frame = requestAnimationFrame(follow);
}

function endDrag() {
  const { card, frame } = drag;
  cancelAnimationFrame(frame);
  [drag, marker.hidden, card.style.translate] = [null, true, ""];
  card.classList.remove("dragged");
  return card;
}

function abandonDrag() {
  if (drag) forget(endDrag());
}

grid.addEventListener("pointerdown", (event) => {
  const grip = event.target.closest("[data-move], [data-resize]");
  if (!grip || event.button !== 0 || !event.isPrimary) return;
  const card = grip.closest(".card");
  const { x, y, width, height } = card.getBoundingClientRect();
  const home = { x: x + scrollX, y: y + scrollY, width, height };
  drag = { card, home, columns: sizeOf(card, "columns"), isMoving: grip.matches("[data-move]"), fromX: event.pageX, fromY: event.pageY };
});

document.addEventListener("pointermove", (event) => {
  if (!drag || !event.isPrimary) return;
  Object.assign(drag, { x: event.clientX, y: event.clientY });
  if (drag.isUnderWay || Math.hypot(event.pageX - drag.fromX, event.pageY - drag.fromY) < SLOP_PX) return;
  drag.isUnderWay = true;
  // With the pointer captured by the grid, letting go is no click on the handle.
  grid.setPointerCapture(event.pointerId);
  if (held) save(putDown());
  follow();
});

document.addEventListener("pointerup", (event) => {
  if (!drag || !event.isPrimary) return;
  if (!drag.isUnderWay) return endDrag();
  const after = drag.isMoving ? aim() : stretch();
  const { isMoving } = drag;
  const card = endDrag();
  if (isMoving && after !== card.previousElementSibling) preview(card, { after });
  save(card);
});

document.addEventListener("pointercancel", abandonDrag);

grid.addEventListener("click", ({ target }) => {
  const card = target.closest("[data-move]")?.closest(".card");
  if (!card) return;
  const last = held;
  if (held) save(putDown());
  if (card !== last) pickUp(card);
});

bar.addEventListener("click", ({ target }) => {
  const name = target.closest("button")?.value;
  if (name === "done") save(putDown());
  else if (name === "cancel") cancel();
  else if (name) step(name);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return held ? cancel() : abandonDrag();
  if (!held || event.altKey || event.ctrlKey || event.metaKey || !event.target.closest("[data-move], #arranging")) return;
  const name = event.shiftKey ? isWide.matches && SHIFTED_KEYS[event.key] : KEYS[event.key];
  if (!name) return;
  event.preventDefault();
  step(name);
});

document.addEventListener("drawn", paint);

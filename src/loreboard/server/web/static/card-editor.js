// The card editor: a preview that follows the text, and a save that never loses it.

import { call } from "./api.js";
import { showFailure } from "./forms.js";
import { morphChildren, parse } from "./morph.js";

const PAUSE_MS = 250;
const [editor, box, preview, saving] = ["editor", "text", "preview", "saving"].map((id) => document.getElementById(id));
const { board, cardId, revision } = editor.dataset;
let [tried, timer, previewing, isSaved] = ["{}"];

function send(step, more, options) {
  return call("POST", `${board}/draft/${step}`, { text: box.value, card_id: cardId, revision: Number(revision), ...more }, options);
}

async function draw() {
  clearTimeout(timer);
  previewing?.abort();
  previewing = new AbortController();
  try {
    morphChildren(preview, parse(await send("preview", { tried }, { signal: previewing.signal })));
    showFailure(preview);
    document.dispatchEvent(new Event("drawn"));
  } catch (failure) {
    if (failure.name !== "AbortError") showFailure(preview, failure);
  }
}

async function attempt(place, work) {
  if (place.ariaBusy === "true") return;
  place.ariaBusy = "true";
  try {
    showFailure(saving);
    await work();
  } catch (failure) {
    const isConflict = failure.status === 409;
    await draw();
    showFailure(saving, isConflict ? { message: "Not saved: the board has a version that yours would replace. Your text is still here." } : failure);
    if (isConflict) document.getElementById("rival")?.focus();
  } finally {
    place.ariaBusy = null;
  }
}

async function save(over) {
  const { id } = await send("save", over);
  isSaved = true;
  location.assign(`${board}/cards/${encodeURIComponent(id)}`);
}

async function fetchSources() {
  ({ tried } = await send("fetch"));
  await draw();
}

async function rewrite(form) {
  const before = box.value;
  const { text } = await send("convert", { form });
  if (box.value === before) box.value = text;
  // Not awaited, because the editor ignores a save while it is busy.
  draw();
}

box.addEventListener("input", () => {
  clearTimeout(timer);
  showFailure(saving);
  timer = setTimeout(draw, PAUSE_MS);
});

// A new line starts as far in as the last. Tab is left alone, so that the keyboard can leave the box.
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
  const before = box.value.slice(0, box.selectionStart);
  const [indent] = before.slice(before.lastIndexOf("\n") + 1).match(/^ */);
  event.preventDefault();
  // Unlike setting the value, this can be undone.
  document.execCommand("insertText", false, `\n${indent}`);
});

editor.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(editor, save);
});

document.addEventListener("click", ({ target }) => {
  const { form, fetches, replaces, replacesId } = target.closest("button")?.dataset ?? {};
  if (form) attempt(editor, () => rewrite(form));
  else if (fetches !== undefined) attempt(target.closest("section"), fetchSources);
  // With the id, in case the text has been given another since the offer was drawn.
  else if (replaces) attempt(editor, () => save({ revision: Number(replaces), card_id: replacesId }));
});

addEventListener("beforeunload", (event) => {
  if (!isSaved && box.value !== box.defaultValue) event.preventDefault();
});

draw();

// The card editor: a preview that follows the text, and a save that never loses it.

import { call } from "./api.js";
import { base, box, save, setText } from "./editing.js";
import { showFailure, whileBusy } from "./forms.js";
import { morphChildren, parse } from "./morph.js";

const PAUSE_MS = 250;
const [editor, preview, saving] = ["editor", "preview", "saving"].map((id) => document.getElementById(id));
const { board, cardId } = editor.dataset;
let [tried, isReviving, timer, previewing] = ["{}", false];

function send(step, more, options) {
  return call("POST", `${board}/draft/${step}`, { text: box.value, card_id: cardId, revision: Number(base.revision), ...more }, options);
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

function attempt(place, work) {
  return whileBusy(place, async () => {
    try {
      showFailure(saving);
      await work();
    } catch (failure) {
      await draw();
      const rival = failure.code === "conflict" && document.querySelector("#rival:has(button)");
      showFailure(saving, rival ? { message: "Not saved: the board has a version that yours would replace. Your text is still here." } : failure);
      if (rival) rival.focus();
    }
  });
}

async function write(over) {
  const { id } = await send("save", over);
  return `${board}/cards/${encodeURIComponent(id)}`;
}

async function fetchSources() {
  ({ tried } = await send("fetch"));
  await draw();
}

async function rewrite(form) {
  const before = box.value;
  const { text } = await send("convert", { form });
  if (box.value === before) setText(text);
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
  attempt(editor, () => save(write, { card_id: cardId, revives: isReviving }));
});

document.addEventListener("click", ({ target }) => {
  const { form, fetches, revives, replaces, replacesId } = target.closest("button")?.dataset ?? {};
  if (form) attempt(editor, () => rewrite(form));
  else if (fetches !== undefined) attempt(target.closest("section"), fetchSources);
  else if (revives !== undefined) (isReviving = true), editor.requestSubmit();
  // With the id, in case the text has been given another since the offer was drawn.
  else if (replaces) attempt(editor, () => save(() => write({ revision: Number(replaces), card_id: replacesId })));
});

draw();

// What the editors of nodes and cards share: a draft that outlasts the page, and a save that merges with newer changes.

import { call, Failure } from "./api.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { goTo, toast } from "./forms.js";
import { parse } from "./morph.js";

const MAX_MERGES = 5;

const form = document.getElementById("editor");
const [overlaps, restored] = ["overlaps", "restored"].map((id) => document.getElementById(id));
// A new node or card has nothing to merge with, and so no path for that.
const { draft: name, merge: mergePath } = form.dataset;

export const box = form.querySelector("textarea");
const stored = { text: box.defaultValue, revision: form.dataset.revision };
// The version that the text in the box started from.
export let base = stored;

export function setText(text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

// Bring the newest version's changes into the box, and return true; or ask about overlaps, and return false.
async function merge(more) {
  const choices = Object.fromEntries([...overlaps.querySelectorAll(":checked")].map(({ name, value }) => [name, value]));
  const merged = await call("POST", mergePath, { text: box.value, base: base.text, choices, ...more });
  if (typeof merged === "string") {
    overlaps.replaceChildren(...parse(merged).children);
    overlaps.hidden = false;
    overlaps.firstElementChild.focus();
    return false;
  }
  base = merged.base;
  setText(merged.text);
  toast(`Merged with a change by ${merged.who}`);
  return true;
}

// `write` stores the text and returns the address to go to, or fails with the code "conflict". `more` goes with a merge.
export async function save(write, more) {
  // Anything typed from here on would be left behind.
  box.readOnly = true;
  try {
    for (let tries = 0; tries < MAX_MERGES; tries++) {
      const address = await write().catch((failure) => {
        if (!mergePath || failure.code !== "conflict") throw failure;
      });
      if (address) {
        saveDraft(localStorage, name, null);
        return goTo(address);
      }
      if (!(await merge(more))) return;
    }
    throw new Failure("Not saved: it keeps changing. Your text is still here, so try again.");
  } finally {
    box.readOnly = false;
  }
}

box.addEventListener("input", () => {
  overlaps.replaceChildren();
  overlaps.hidden = true;
  saveDraft(localStorage, name, box.value === stored.text ? null : { text: box.value, base });
});

document.getElementById("discard").addEventListener("click", () => {
  base = stored;
  restored.hidden = true;
  setText(stored.text);
  box.focus();
});

const draft = loadDraft(localStorage, name);
if (draft && draft.text !== stored.text) {
  [box.value, base] = [draft.text, draft.base];
  restored.hidden = false;
}

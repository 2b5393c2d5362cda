// Unsent text that outlasts a page. The server keeps no erased text to search drafts for, so a redaction ends them all.

import { person } from "./api.js";

const PREFIX = "draft ";
// People share browsers, and each sees only their own drafts.
const OWN = `${PREFIX}${person} `;
const epoch = document.querySelector("meta[name=redaction-epoch]")?.content;

const isCurrent = (draft) => (draft.epoch ?? "0") === epoch;

export function saveDraft(storage, name, draft) {
  if (draft) storage.setItem(OWN + name, JSON.stringify({ ...draft, epoch }));
  else storage.removeItem(OWN + name);
}

export function loadDraft(storage, name) {
  const draft = JSON.parse(storage.getItem(OWN + name));
  return draft && isCurrent(draft) ? draft : null;
}

// Remove the drafts from before the last redaction, or all of them, and return how many there were.
export function dropDrafts({ all = false } = {}) {
  let dropped = 0;
  for (const storage of epoch ? [localStorage, sessionStorage] : []) {
    for (const key of Object.keys(storage)) {
      if (!key.startsWith(PREFIX) || (!all && isCurrent(JSON.parse(storage.getItem(key))))) continue;
      storage.removeItem(key);
      dropped += 1;
    }
  }
  return dropped;
}

// The editor of a node file: a live preview, a draft that outlasts the page, and saving through conflicts.

import { call, Failure } from "./api.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { showFailure } from "./forms.js";
import { morph, parse } from "./morph.js";

const PAUSE_MS = 150;

const form = document.getElementById("editor");
const box = form.elements.file;
const { draft: key, node } = form.dataset;
const [conflict, restored] = ["conflict", "restored"].map((id) => document.getElementById(id));
const stored = { text: box.defaultValue, revision: form.dataset.revision };
// The version that the text in the box started from.
let base = stored;
let pending, timer;

async function previewOf(text, signal) {
  return parse(await call("POST", "/editor/preview", { text }, { signal })).querySelector("#preview");
}

// The preview finishes a new node's id from the title, while that id is a bare prefix.
async function file() {
  const text = box.value;
  const id = !node && (await previewOf(text)).dataset.id;
  return id ? text.replace(/^id: .*/m, () => `id: ${id}`) : text;
}

function changed() {
  clearTimeout(timer);
  timer = setTimeout(preview, PAUSE_MS);
  saveDraft(localStorage, key, box.value === stored.text ? null : { text: box.value, base });
}

async function preview() {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  const place = document.getElementById("preview");
  try {
    morph(place, await previewOf(box.value, signal));
    showFailure(place);
  } catch (failure) {
    if (!signal.aborted) showFailure(place, failure);
  }
}

function leave(id) {
  saveDraft(localStorage, key, null);
  location.assign(`/nodes/${encodeURIComponent(id)}`);
}

async function save() {
  // A textarea changes line endings, and a write restamps the author.
  if (node && box.value === base.text) return leave(node);
  const entry = { node: await file(), ...(node && { if_exists: "update", revision: base.revision }) };
  const [result] = (await call("POST", "/v1/nodes", { nodes: [entry] })).results;
  if (result.ok) return leave(result.id);
  if (node && result.id && result.id !== node) {
    throw new Failure(`The id must stay ${node}. To replace this node, write a new one that supersedes it.`);
  }
  if (result.code !== "conflict") throw new Failure(result.message, result);
  if (!node) throw new Failure(`The id ${result.id} is taken. Choose another.`);
  const html = await call("POST", `/nodes/${encodeURIComponent(node)}/conflict`, { base: base.text });
  conflict.replaceChildren(...parse(html).children);
  conflict.hidden = false;
  conflict.firstElementChild.focus();
  document.dispatchEvent(new Event("drawn"));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const over = event.submitter?.dataset.over;
  if (over) {
    base = { text: conflict.querySelector("[data-theirs]").value, revision: over };
    changed();
  }
  form.ariaBusy = "true";
  conflict.hidden = true;
  showFailure(form);
  try {
    await save();
  } catch (failure) {
    showFailure(form, failure);
    form.lastElementChild.scrollIntoView({ block: "nearest" });
  } finally {
    form.ariaBusy = null;
  }
});

box.addEventListener("input", changed);

document.getElementById("discard").addEventListener("click", () => {
  [box.value, base] = [stored.text, stored];
  restored.hidden = conflict.hidden = true;
  changed();
  box.focus();
});

const draft = loadDraft(localStorage, key);
if (draft && draft.text !== stored.text) {
  [box.value, base] = [draft.text, draft.base];
  restored.hidden = false;
  preview();
}

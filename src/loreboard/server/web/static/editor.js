// The editor of a node file: a live preview, a draft that outlasts the page, and saving through conflicts.

import { call, Failure } from "./api.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { showFailure } from "./forms.js";
import { morph, parse } from "./morph.js";

const PAUSE_MS = 150;
const ID_CHARS = 60;

const form = document.getElementById("editor");
const box = form.elements.file;
const { draft: key, node } = form.dataset;
const [conflict, restored] = ["conflict", "restored"].map((id) => document.getElementById(id));
const stored = { text: box.defaultValue, revision: form.dataset.revision };
// The version that the text in the box started from.
let base = stored;
let pending, timer;

// A new node's id that is still a bare prefix is finished from the title.
function file() {
  const title = box.value.match(/^title:(.*)$/m)?.[1] ?? "";
  const words = title.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const rest = words.join("-").slice(0, ID_CHARS).replace(/-$/, "");
  return node ? box.value : box.value.replace(/^(id: [a-z0-9-]+-) *$/m, (_, start) => start + rest);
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
    morph(place, parse(await call("POST", "/editor/preview", { text: file() }, { signal })).querySelector("#preview"));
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
  const entry = { node: file(), ...(node && { if_exists: "update", revision: base.revision }) };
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

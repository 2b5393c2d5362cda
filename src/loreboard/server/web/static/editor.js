// The editor of a node file, with a live preview.

import { call, Failure } from "./api.js";
import { base, box, save } from "./editing.js";
import { showFailure, showWarnings, whileBusy } from "./forms.js";
import { morph, parse } from "./morph.js";

const PAUSE_MS = 150;

const form = document.getElementById("editor");
const { node } = form.dataset;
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

async function write() {
  const addressOf = (id) => `/nodes/${encodeURIComponent(id)}`;
  // A textarea changes line endings, and a write restamps the author.
  if (node && box.value === base.text) return addressOf(node);
  const entry = { node: await file(), ...(node && { if_exists: "update", revision: base.revision }) };
  const [result] = (await call("POST", "/v1/nodes", { nodes: [entry] })).results;
  showWarnings(result);
  if (result.ok) return addressOf(result.id);
  if (node && result.id && result.id !== node) {
    throw new Failure(`The id must stay ${node}. To replace this node, write a new one that supersedes it.`);
  }
  throw !node && result.code === "conflict" ? new Failure(`The id ${result.id} is taken. Choose another.`) : new Failure(result.message, result);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  whileBusy(form, async () => {
    showFailure(form);
    try {
      await save(write);
    } catch (failure) {
      showFailure(form, failure);
      form.lastElementChild.scrollIntoView({ block: "nearest" });
    }
  });
});

box.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(preview, PAUSE_MS);
});

if (box.value !== box.defaultValue) preview();

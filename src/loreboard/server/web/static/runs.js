// Keeps a page with a live run current, says when it cannot, and gathers the inputs of a new run.

import { call } from "./api.js";
import { refresh } from "./morph.js";

const [PAUSE, LONGEST_PAUSE, PATIENCE] = [2000, 8000, 15000];
const offline = document.getElementById("offline");
let [timer, asking, heard] = [0, null, new Date()];

// Resolves to why the page may be out of date, or to "".
async function catchUp({ signal }) {
  // A redraw could take away what someone is selecting or answering, so then only see that the server is there.
  const isBusy = document.querySelector("dialog[open], [aria-busy=true]") || !getSelection().isCollapsed;
  try {
    await (isBusy ? call("HEAD", location.href, undefined, { signal }) : refresh({ signal }));
    if (!isBusy) heard = new Date();
    return "";
  } catch (failure) {
    if (failure.status === 401) return failure.message;
    return `The server is not answering, so this page may be out of date. It is as of ${heard.toLocaleTimeString()}. Reconnecting…`;
  }
}

async function poll(pause) {
  if (asking) return;
  clearTimeout(timer);
  let trouble = "";
  if (!document.hidden && document.querySelector("[data-live]")) {
    asking = new AbortController();
    const patience = setTimeout(() => asking.abort(), PATIENCE);
    trouble = await catchUp(asking);
    clearTimeout(patience);
    asking = null;
  }
  if (offline.textContent !== trouble) Object.assign(offline, { textContent: trouble, hidden: !trouble });
  const next = trouble ? Math.min(pause * 2, LONGEST_PAUSE) : PAUSE;
  timer = setTimeout(poll, next, next);
}
timer = setTimeout(poll, PAUSE, PAUSE);
document.addEventListener("visibilitychange", () => poll(PAUSE));
addEventListener("online", () => poll(PAUSE));

// The fields have no names, since a workflow's author chooses those. A blank one leaves its default.
document.addEventListener("input", ({ target }) => {
  const form = target.closest(".run-inputs");
  if (!form) return;
  const given = [];
  for (const field of form.querySelectorAll("[data-input]")) {
    field.setCustomValidity("");
    try {
      if (field.value) given.push([field.dataset.input, field.matches("[data-json]") ? JSON.parse(field.value) : field.value]);
    } catch {
      field.setCustomValidity(`This takes JSON, such as ${field.placeholder}`);
    }
  }
  form.elements.inputs.value = JSON.stringify(Object.fromEntries(given));
});

// Keeps a page with a live run current, and gathers the inputs of a new run.

import { refresh } from "./morph.js";

const PAUSE = 2000;
const LONGEST_PAUSE = 30000;
let timer;

async function poll(pause) {
  clearTimeout(timer);
  // A redraw could take away what someone is selecting or answering.
  const isBusy = document.querySelector("dialog[open], [aria-busy=true]") || !getSelection().isCollapsed;
  if (!document.hidden && !isBusy && document.querySelector("[data-live]")) {
    pause = await refresh().then(() => PAUSE, () => Math.min(pause * 2, LONGEST_PAUSE));
  }
  clearTimeout(timer);
  timer = setTimeout(poll, pause, pause);
}
timer = setTimeout(poll, PAUSE, PAUSE);
document.addEventListener("visibilitychange", () => poll(PAUSE));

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

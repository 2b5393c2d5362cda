// Lists the nodes that the text in a target box may mean. The form waits for that list before it is sent.

import { call } from "./api.js";
import { showFailure } from "./forms.js";
import { parse } from "./morph.js";

const PAUSE_MS = 120;
// By box: the look-up under way, and whether the person has already asked to send the form.
const pending = new Map();

const listOf = (form) => form.querySelector("[data-choices]");

function clear(box) {
  pending.get(box)?.controller.abort();
  pending.delete(box);
  box.setCustomValidity("");
  listOf(box.form).replaceChildren();
}

async function lookUp(box) {
  const wait = { controller: new AbortController(), isAsked: false };
  const { signal } = wait.controller;
  pending.set(box, wait);
  box.setCustomValidity("Looking for this node");
  await new Promise((paused) => setTimeout(paused, PAUSE_MS));
  try {
    const html = await call("GET", `${box.dataset.targets}?${new URLSearchParams({ q: box.value })}`, undefined, { signal });
    clear(box);
    listOf(box.form).append(...parse(html).children);
    showFailure(box.form);
    if (wait.isAsked) box.form.requestSubmit();
  } catch (failure) {
    if (signal.aborted) return;
    clear(box);
    showFailure(box.form, failure);
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.targets) return;
  clear(target);
  if (target.value.trim()) lookUp(target);
});

document.addEventListener(
  "invalid",
  (event) => {
    if (!pending.has(event.target)) return;
    event.preventDefault();
    pending.get(event.target).isAsked = true;
  },
  { capture: true },
);

document.addEventListener("reset", ({ target }) => target.querySelectorAll("[data-targets]").forEach(clear));

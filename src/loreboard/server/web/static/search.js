// Search as you type: the newest reply wins, the address follows, and arrows walk the results.

import { call } from "./api.js";
import { showFailure, toast } from "./forms.js";
import { morph, parse } from "./morph.js";

// A longer prompt is kept with the history entry instead.
const LONGEST_ADDRESS = 4000;
const PAUSE_MS = 60;

const form = document.getElementById("ask");
const box = form.elements.q;
const links = () => [...document.querySelectorAll("#hits .title a")];
let page = new URLSearchParams(location.search).get("page");
let pending, timer;

async function search({ keepScope = false } = {}) {
  clearTimeout(timer);
  pending?.abort();
  const { signal } = (pending = new AbortController());
  if (box.value) form.elements.root.value = "";
  const asked = Object.fromEntries([...new FormData(form), ["page", page]].filter(([, value]) => value));
  try {
    const html = await call("POST", "/search/results", asked, { signal });
    if (signal.aborted) return false;
    // A scope chosen for one prompt must not carry over to the next.
    if (!keepScope) document.getElementById("correct")?.reset();
    morph(document.getElementById("found"), parse(html).querySelector("#found"));
    showFailure(form);
    remember(asked);
    return true;
  } catch (failure) {
    if (!signal.aborted) showFailure(form, failure);
    return false;
  }
}

function remember(asked) {
  const query = new URLSearchParams(asked);
  const isLong = String(query).length > LONGEST_ADDRESS;
  if (isLong) query.delete("q");
  history.replaceState(isLong ? { q: asked.q } : null, "", query.size ? `/search?${query}` : "/search");
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  page = event.submitter?.value;
  if (await search({ keepScope: true })) links()[0]?.focus();
});

form.addEventListener("input", () => {
  page = null;
  clearTimeout(timer);
  pending?.abort();
  timer = setTimeout(search, PAUSE_MS);
});

box.addEventListener("keydown", async (event) => {
  if (event.isComposing || event.shiftKey) return;
  if (event.key === "ArrowDown" && box.selectionStart === box.value.length) {
    event.preventDefault();
    links()[0]?.focus();
  } else if (event.key === "Enter") {
    event.preventDefault();
    // On a phone, the key is how one puts the keyboard away.
    if (matchMedia("(pointer: coarse)").matches) box.blur();
    else if (await search()) links()[0]?.click();
  }
});

document.getElementById("found").addEventListener("keydown", (event) => {
  const place = links().indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1, Escape: -Infinity }[event.key];
  if (place < 0 || !step) return;
  event.preventDefault();
  (place + step < 0 ? box : links()[place + step])?.focus();
});

document.addEventListener("done", async ({ target }) => {
  if (target.id === "correct") toast(`Corrected for ${target.elements.target.selectedOptions[0].text}`);
  await search({ keepScope: true });
  if (document.activeElement === document.body) box.focus({ preventScroll: true });
});
// The pressed button may be far from the form that shows the failure.
document.addEventListener("failed", ({ target }) => target.scrollIntoView({ block: "nearest" }));

if (history.state?.q) box.value = history.state.q;
if (box.value !== box.defaultValue) search();
box.selectionStart = box.value.length;
// A server's first search builds its list of words, so have that done before the first key.
if (!box.value) call("GET", "/v1/search?q=a&limit=1").catch((failure) => showFailure(form, failure));

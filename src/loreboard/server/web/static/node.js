// Suggests targets for a new edge.

import { call } from "./api.js";
import { showFailure } from "./forms.js";

let pending;

document.addEventListener("input", async ({ target }) => {
  if (target.list?.id !== "targets") return;
  pending?.abort();
  const { signal } = (pending = new AbortController());
  try {
    const { hits } = await call("GET", `/v1/search?${new URLSearchParams({ q: target.value, limit: 8 })}`, undefined, { signal });
    target.list.replaceChildren(...hits.map(({ id, title }) => new Option(title, id)));
  } catch (failure) {
    if (!signal.aborted) showFailure(target.form, failure);
  }
});

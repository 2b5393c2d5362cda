// Home catches up when its tab comes back.

import { refresh } from "./morph.js";

document.addEventListener("visibilitychange", () => {
  // What someone is about to approve must not change under them. If this fails, their next act says why.
  if (!document.hidden && !document.querySelector("dialog[open]")) refresh().catch(() => {});
});

// Turning one panel's page should not lose the reader's place.
document.addEventListener("click", ({ target }) => {
  const link = target.closest(".panel > nav a");
  if (link) link.hash = link.closest(".panel").id;
});

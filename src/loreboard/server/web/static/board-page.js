// A board's own page: its cards, its name and whether it is archived.

import "./board.js";
import { refresh } from "./morph.js";

const header = document.getElementById("board-header");
let shown = { label: header.querySelector("h1").textContent, archived: "archived" in header.dataset };

document.addEventListener("news", ({ detail: { board } }) => {
  if (!board || (board.label === shown.label && board.archived === shown.archived)) return;
  shown = board;
  // If this fails the stream is offline too, and tells us again when it is back.
  refresh().catch(() => (shown = {}));
});

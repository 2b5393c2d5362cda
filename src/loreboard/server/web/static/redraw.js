// Draws the page again whenever its stream has news, one drawing at a time.

import "./live.js";
import { refresh } from "./morph.js";

const REST_MS = 200;
let [isDue, isDrawing] = [false, false];

document.addEventListener("news", async ({ detail }) => {
  isDue ||= Object.keys(detail).length > 0;
  if (isDrawing) return;
  isDrawing = true;
  while (isDue) {
    isDue = false;
    // If this fails the stream says that it is offline, and has news again when it is back.
    await refresh().catch(() => {});
    await new Promise((rested) => setTimeout(rested, REST_MS));
  }
  isDrawing = false;
});

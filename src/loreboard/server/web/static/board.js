// Keeps a board's cards in step with the server.

import { apply } from "./board-cards.js";
import "./board-edits.js";
import "./live.js";

document.addEventListener("news", ({ detail }) => apply(detail));

// Shows what a redaction found. Once it is done, takes what it erased off the page.

import { dropDrafts } from "./drafts.js";

const form = document.querySelector("#redact");
const report = form.querySelector("[role=status]");

form.addEventListener("failed", () => report.replaceChildren());
form.addEventListener("done", ({ detail }) => {
  report.innerHTML = detail;
  if (report.querySelector("[data-status=dry_run]")) return;
  dropDrafts({ all: true });
  document.title = "Redacted";
  document.querySelector("main").replaceChildren(report);
});

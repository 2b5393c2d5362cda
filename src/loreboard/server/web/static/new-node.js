// Keeps the project box, the file's `project` line and the links to other types in step.

import "./editor.js";

const LINE = /^project:(.*)\n/m;
const box = document.getElementById("project");
const { file } = document.getElementById("editor").elements;

// Returns the file's header, and the rest.
function parts() {
  const end = file.value.indexOf("\n---") + 1;
  return [file.value.slice(0, end), file.value.slice(end)];
}

function follow() {
  const project = parts()[0].match(LINE)?.[1].trim() ?? "";
  if (project !== box.value.trim()) box.value = project;
  for (const link of document.querySelectorAll(".kinds a")) {
    link.search = new URLSearchParams({ type: link.dataset.kind, ...(project && { project }) });
  }
}

box.addEventListener("input", () => {
  const [header, rest] = parts();
  const line = box.value.trim() && `project: ${box.value.trim()}\n`;
  file.value = header.replace(LINE, "").replace(/^type:.*\n/m, (type) => type + line) + rest;
  file.dispatchEvent(new Event("input", { bubbles: true }));
});
file.addEventListener("input", follow);
document.getElementById("discard").addEventListener("click", follow);
follow();

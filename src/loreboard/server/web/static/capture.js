// Shows what the capture box filed, with a link to each node.

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

function report({ status, nodes, warnings, duplicate_of }) {
  const isPending = status === "pending";
  const lead = ({ type }) => (duplicate_of ? "Already known: " : isPending ? "Kept for triage: " : `Filed as ${type}: `);
  const link = ({ id, title }) => make("a", { href: `/nodes/${encodeURIComponent(id)}` }, title);
  return make(
    "div",
    { className: `notice ${isPending || warnings.length ? "warning" : "positive"}` },
    ...nodes.map((node) => make("p", {}, lead(node), link(node))),
    ...warnings.map((warning) => make("p", { className: "small" }, warning)),
  );
}

for (const name of ["done", "failed"]) {
  document.addEventListener(name, ({ target, detail }) => {
    if (!target.matches("[data-capture]")) return;
    const place = target.querySelector("[data-filed]");
    place.hidden = name === "failed";
    if (!place.hidden) place.replaceChildren(report(detail));
  });
}

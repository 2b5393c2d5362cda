// Shows what the capture box filed, with a link to each node, and buttons that settle a resemblance.

import { call } from "./api.js";
import { showFailure, showWarnings, whileBusy } from "./forms.js";

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

const link = ({ id, title }) => make("a", { href: `/nodes/${encodeURIComponent(id)}` }, title);

function choices(other) {
  const place = make("div", { className: "stack" });
  const button = (label, { method, path, body }, outcome) => {
    const choose = async () => {
      try {
        showWarnings(await call(method, path, body));
        place.replaceChildren(make("p", {}, outcome, link(other)));
      } catch (failure) {
        showFailure(place, failure);
      }
    };
    return make("button", { type: "button", onclick: () => whileBusy(place, choose) }, label);
  };
  const replaces = button("Replace it", other.supersede, "Superseded: ");
  const both = button("Both hold", other.both_hold, "Also holds: ");
  place.append(
    make("p", {}, other.contradicts ? "Contradicts: " : "Resembles: ", link(other)),
    make("div", { className: "row" }, replaces, both),
  );
  return place;
}

function report({ status, nodes, warnings, duplicate_of, supersedes = [], unsettled = [] }) {
  const isPending = status === "pending";
  const lead = ({ type }) => (duplicate_of ? "Already known: " : isPending ? "Kept for triage: " : `Filed as ${type}: `);
  // The buttons say what these warnings do.
  const others = warnings.filter((warning) => !unsettled.some(({ id }) => warning.includes(` ${id}, `)));
  return make(
    "div",
    { className: `notice stack ${isPending || warnings.length ? "warning" : "positive"}` },
    ...nodes.map((node) => make("p", {}, lead(node), link(node))),
    ...supersedes.map((id) => make("p", {}, "Superseded: ", link({ id, title: id }))),
    ...others.map((warning) => make("p", { className: "small" }, warning)),
    ...unsettled.map(choices),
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

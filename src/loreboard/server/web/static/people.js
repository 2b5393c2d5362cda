// One dialog serves every person's row, and an offboarding ends with the report of what moved.

import { showFailure } from "./forms.js";

const MOVED = { stewardships: "Stewardships", assignments: "Assignments", rerouted: "Questions and findings", reviews: "Review requests" };

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const link = (id) => Object.assign(element("a", id), { href: `/nodes/${encodeURIComponent(id)}` });
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function listed(heading, entries, line) {
  const list = element("ul");
  for (const entry of entries) list.append(element("li", ...line(entry)));
  return entries.length ? [element("h3", `${heading} (${entries.length})`), list] : [];
}

function report(done) {
  const ended = `Ended ${counted(done.tokens_revoked, "token")} and ${counted(done.oauth_grants_revoked, "connector")}.`;
  const lists = [
    ...listed("Not handed over: offboard again to retry", done.refused, ({ id, reason }) => [link(id), `: ${reason}`]),
    ...Object.entries(MOVED).flatMap(([key, heading]) => listed(heading, done[key], ({ id, to }) => [link(id), " → ", to ? link(to) : "nobody"])),
    ...listed("Claims released", done.leases_released, (id) => [link(id)]),
    ...listed("Run steps released", done.steps_released, ({ run_id, step }) => [`${step} of `, link(run_id)]),
  ];
  return [element("p", ended, done.admin_removed ? " They are no longer an admin." : "", lists.length ? "" : " There was nothing to hand over."), ...lists];
}

function aim(dialog, { person, name }) {
  const form = dialog.querySelector("form");
  form.reset();
  showFailure(form);
  dialog.querySelector("bdi").textContent = name;
  if (dialog.id === "mint-for") {
    form.elements.person.value = person;
  } else {
    form.dataset.api = `DELETE /v1/admin/people/${encodeURIComponent(person)}`;
    for (const option of form.elements.reassign.options) option.disabled = option.value === person;
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-person] [data-opens]");
  if (button) aim(document.getElementById(button.dataset.opens), button.parentElement.dataset);
});

document.addEventListener("done", ({ target, detail }) => {
  const asked = target.closest("#offboard");
  if (!asked) return;
  const dialog = document.getElementById("handover");
  asked.close();
  dialog.querySelector("bdi").textContent = asked.querySelector("bdi").textContent;
  dialog.querySelector(".prose").replaceChildren(...report(detail));
  dialog.showModal();
});

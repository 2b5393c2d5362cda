// A form with data-api="METHOD /path" is sent to that route as JSON, and keeps its text if that fails.
//
//   name="a.b"           nests the value
//   data-as="json|list|lines|number" on a control converts it; a checkbox is a boolean
//   data-then            "/path/{key.of.reply}" goes there; "stay" does nothing; by default the page is redrawn
//   data-done="Saved"    is announced after success, as are the reply's warnings, even on the next page
//   data-confirm="Sure?" is asked first
//   data-auto            sends on every change
// The form then fires "done" with the reply, or "failed" with the Failure, as the event's detail.

import { callOnce } from "./api.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { refresh } from "./morph.js";
import { noteSent } from "./typing.js";

// How long a message shows: a moment to notice it, and then time to read it.
const [NOTICE_MS, MS_PER_CHAR] = [4000, 70];

const CONVERT = {
  json: JSON.parse,
  number: Number,
  list: (text) => text.split(/[\s,]+/).filter(Boolean),
  lines: (text) => text.split("\n").filter((line) => line.trim()),
};

const toasts = document.querySelector(".toasts");

// Show a message. A warning stays until it is dismissed.
export function toast(text, { isWarning = false } = {}) {
  [...toasts.children].find((line) => line.textContent === text)?.remove();
  const line = Object.assign(document.createElement("p"), { textContent: text, className: isWarning ? "lasting" : "" });
  if (isWarning) line.append(Object.assign(document.createElement("button"), { ariaLabel: "Dismiss the warning", onclick: () => line.remove() }));
  else setTimeout(() => line.remove(), NOTICE_MS + MS_PER_CHAR * text.length);
  toasts.append(line);
}

// Show what a reply warns of. A status that was set without its claim says why in `lease`.
export function showWarnings(reply) {
  const unclaimed = reply?.lease?.error ? [`The status is set, but you have no claim: ${reply.lease.message}`] : [];
  for (const text of [...(reply?.warnings ?? []), ...unclaimed]) toast(text, { isWarning: true });
}

// Go to another page, taking the messages along.
export function goTo(address) {
  saveDraft(sessionStorage, "messages", { shown: [...toasts.children].map((line) => [line.textContent, { isWarning: line.matches(".lasting") }]) });
  // A form stays busy while the next page loads, or it could be sent again.
  for (const place of document.querySelectorAll("[aria-busy=true]")) leaving.add(place);
  location.assign(address);
}

for (const message of loadDraft(sessionStorage, "messages")?.shown ?? []) toast(...message);
saveDraft(sessionStorage, "messages", null);

const leaving = new Set();
// The Back button can bring a page back as it was left.
addEventListener("pageshow", () => {
  for (const place of leaving) place.ariaBusy = null;
  leaving.clear();
});

// Do some work with an element marked as busy, unless it already is.
export async function whileBusy(place, work) {
  if (place.ariaBusy === "true") return;
  place.ariaBusy = "true";
  try {
    await work();
  } finally {
    if (!leaving.has(place)) place.ariaBusy = null;
  }
}

// Details are either all of the problems, of which the message quotes the first, or additions to the message.
function linesOf({ message, details = [] }) {
  const isIn = (detail) => message.toLowerCase().includes(detail.toLowerCase());
  const isSummary = details.length > 1 && message.toLowerCase().startsWith(details[0].toLowerCase());
  return isSummary ? details : [message, ...details.filter((detail) => !isIn(detail))];
}

// Show a failure inside an element, in place of the last one. With no failure, clear that.
export function showFailure(place, failure) {
  place.querySelector(":scope > .notice[data-added]")?.remove();
  if (!failure) return;
  const notice = Object.assign(document.createElement("div"), { className: "notice danger", role: "alert" });
  notice.dataset.added = "";
  for (const text of linesOf(failure)) {
    notice.append(Object.assign(document.createElement("p"), { textContent: text }));
  }
  if (failure.status === 401) notice.append(Object.assign(document.createElement("a"), { href: "/sign-in", target: "_blank", textContent: "Sign in" }));
  place.append(notice);
}

function fieldsOf(form, submitter) {
  const fields = {};
  for (const control of form.elements) {
    const skipped = control.matches("button") ? control !== submitter : control.type === "radio" && !control.checked;
    if (!control.name || control.disabled || skipped) continue;
    const keys = control.name.split(".");
    const parent = keys.slice(0, -1).reduce((object, key) => (object[key] ??= {}), fields);
    parent[keys.at(-1)] = control.type === "checkbox" ? control.checked : (CONVERT[control.dataset.as] ?? String)(control.value);
  }
  return fields;
}

async function send(form, submitter) {
  const { api, then, done, confirm: question } = { ...form.dataset, ...submitter?.dataset };
  if (question && !confirm(question)) return;
  try {
    noteSent(form);
    const reply = await callOnce(...api.split(" "), fieldsOf(form, submitter));
    showFailure(form);
    if (done) toast(done);
    if (!form.matches("[data-capture]")) showWarnings(reply);
    form.dispatchEvent(new CustomEvent("done", { detail: reply, bubbles: true }));
    if (then === "stay") return;
    if (then) return goTo(then.replace(/{([\w.]+)}/g, (_, path) => encodeURIComponent(path.split(".").reduce((value, key) => value[key], reply))));
    HTMLFormElement.prototype.reset.call(form);
    form.closest("details[data-closes]")?.removeAttribute("open");
    form.closest("dialog")?.close();
    await refresh();
    if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
  } catch (failure) {
    // A redraw may have taken the form away.
    if (form.isConnected) showFailure(form, failure);
    else toast(failure.message, { isWarning: true });
    form.dispatchEvent(new CustomEvent("failed", { detail: failure, bubbles: true }));
  }
}

// Forms that send on every change, and were changed again while they were busy.
const overtaken = new WeakSet();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-api]")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return form.matches("[data-auto]") && overtaken.add(form);
  do await whileBusy(form, () => send(form, event.submitter));
  while (overtaken.delete(form));
});
document.addEventListener("change", ({ target }) => target.closest("form[data-auto]")?.requestSubmit());
document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
  if (key !== "Enter" || !(ctrlKey || metaKey) || target.type === "button") return;
  target.form?.requestSubmit(target.type === "submit" ? target : target.form.querySelector("button.primary"));
});

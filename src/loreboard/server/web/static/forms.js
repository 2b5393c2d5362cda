// A form with data-api="METHOD /path" is sent to that route as JSON, and keeps its text if that fails.
//
//   name="a.b"           nests the value
//   data-as="json|list|lines|number" on a control converts it; a checkbox is a boolean
//   data-then            "/path/{key.of.reply}" goes there; "stay" does nothing; by default the page is redrawn
//   data-done="Saved"    is announced after success, as are the reply's warnings
//   data-confirm="Sure?" is asked first
//   data-auto            sends on every change
// The form then fires "done" with the reply, or "failed" with the Failure, as the event's detail.

import { call } from "./api.js";
import { refresh } from "./morph.js";

const CONVERT = {
  json: JSON.parse,
  number: Number,
  list: (text) => text.split(/[\s,]+/).filter(Boolean),
  lines: (text) => text.split("\n").filter((line) => line.trim()),
};

export function toast(text) {
  const line = Object.assign(document.createElement("p"), { textContent: text });
  document.querySelector(".toasts").append(line);
  setTimeout(() => line.remove(), 4000);
}

// Show a failure inside an element, in place of the last one. With no failure, clear that.
export function showFailure(place, failure) {
  place.querySelector(":scope > .notice[data-added]")?.remove();
  if (!failure) return;
  const notice = Object.assign(document.createElement("div"), { className: "notice danger", role: "alert" });
  notice.dataset.added = "";
  for (const text of failure.details?.length ? failure.details : [failure.message]) {
    notice.append(Object.assign(document.createElement("p"), { textContent: text }));
  }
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
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  try {
    const reply = await call(...api.split(" "), fieldsOf(form, submitter));
    showFailure(form);
    if (done) toast(done);
    if (!form.matches("[data-capture]")) reply?.warnings?.forEach((warning) => toast(warning));
    form.dispatchEvent(new CustomEvent("done", { detail: reply, bubbles: true }));
    if (then === "stay") return;
    if (then) return location.assign(then.replace(/{([\w.]+)}/g, (_, path) => encodeURIComponent(path.split(".").reduce((value, key) => value[key], reply))));
    HTMLFormElement.prototype.reset.call(form);
    form.closest("details[data-closes]")?.removeAttribute("open");
    form.closest("dialog")?.close();
    await refresh();
    if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
  } catch (failure) {
    showFailure(form, failure);
    form.dispatchEvent(new CustomEvent("failed", { detail: failure, bubbles: true }));
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-api]")) return;
  event.preventDefault();
  send(event.target, event.submitter);
});
document.addEventListener("change", ({ target }) => target.closest("form[data-auto]")?.requestSubmit());
document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit(target.form.querySelector("button.primary"));
});

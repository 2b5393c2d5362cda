// Keeps what people type into forms: past a field's limit, while the form is being sent, and across a reload.

import { loadDraft, saveDraft } from "./drafts.js";

const TEXT = "textarea, input:not([type]), input[type=text]";
const fieldsOf = (form, kinds = TEXT) => [...form.querySelectorAll(kinds)];

// A browser cuts what is entered to fit maxlength. With the limit lifted meanwhile, it refuses to send the form instead.
addEventListener("beforeinput", ({ target, data, inputType }) => {
  const limit = target.getAttribute("maxlength");
  if (!limit) return;
  target.removeAttribute("maxlength");
  const restore = () => {
    target.setAttribute("maxlength", limit);
    if (target.validity.tooLong && (inputType === "insertFromPaste" || data?.length > 1)) target.reportValidity();
  };
  target.addEventListener("input", restore, { once: true });
});

// A form that takes a secret says autocomplete="off", and has no draft.
const hasDraft = (form) => form?.matches("[data-api]:not([autocomplete=off])");
const draftName = (form) => `form ${form.closest("[id]")?.getAttribute("id")} ${form.dataset.api}`;
// What each field held when its form was last sent.
const sent = new WeakMap();

function keep(form, isUnsent = () => true) {
  if (!hasDraft(form)) return;
  const typed = fieldsOf(form).map((field) => (field.value !== field.defaultValue && isUnsent(field) ? [field.defaultValue, field.value] : null));
  saveDraft(sessionStorage, draftName(form), typed.some(Boolean) ? { typed } : null);
}

function enter(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

export function noteSent(form) {
  for (const field of fieldsOf(form, `${TEXT}, select`)) sent.set(field, field.value);
}

// Return the fields that have changed since the form was sent, each with what is new in it.
function enteredSince(form) {
  const changed = fieldsOf(form, `${TEXT}, select`).filter((field) => sent.has(field) && field.value !== sent.get(field));
  return changed.map((field) => {
    const isContinued = field.matches("textarea") && !field.defaultValue && field.value.startsWith(sent.get(field));
    return [field, isContinued ? field.value.slice(sent.get(field).length) : field.value];
  });
}

addEventListener("input", ({ target }) => keep(target.form));
addEventListener("done", ({ target }) => keep(target, (field) => field.value !== sent.get(field)), true);

// This event comes before the fields are emptied.
addEventListener("reset", ({ target: form }) => {
  const newer = form.ariaBusy === "true" ? enteredSince(form) : [];
  keep(form, () => false);
  queueMicrotask(() => newer.forEach(([field, value]) => enter(field, value)));
});

// By then the page's own scripts are listening. Text that was typed over a value that has changed since is left out.
addEventListener("DOMContentLoaded", () => {
  for (const form of [...document.forms].filter(hasDraft)) {
    const typed = loadDraft(sessionStorage, draftName(form))?.typed ?? [];
    fieldsOf(form).forEach((field, index) => typed[index]?.[0] === field.defaultValue && enter(field, typed[index][1]));
  }
});

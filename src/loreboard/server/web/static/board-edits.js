// What people do to cards. Each change is sent as a small `edit`, with the revision and the values that the person saw.

import { call, newKey } from "./api.js";
import { grid, redraw } from "./board-cards.js";
import { CONTROLS, fieldsOf, isEdited, stateOf } from "./board-items.js";
import { dismiss, hasFailures, hasNotice, tell } from "./board-notices.js";
import { showFailure, toast } from "./forms.js";

const NUMERAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const cardPath = (card) => `/api/boards/${grid.dataset.board}/cards/${encodeURIComponent(card.dataset.card)}`;
const nameOf = (control) => control.ariaLabel ?? control.labels[0].querySelector("span").textContent;
const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? "").replace(/^""$/, "")) || "(blank)";
const summary = (values) => Object.values(values).filter((one) => one || one === 0).map(textOf).join(", ").slice(0, 300);
const nothing = () => {};

// Note what the server now holds for a control. It follows the server again, unless it has been changed since.
function settle(control, state) {
  const shown = stateOf(control);
  if (control.options) for (const option of control.options) option.defaultSelected = option.value === state;
  else control[control.type === "checkbox" ? "defaultChecked" : "defaultValue"] = state;
  if (control.options) control.value = shown;
  if (shown === state) origins.delete(control);
}

function discard(control) {
  if (control.options) for (const option of control.options) option.selected = option.defaultSelected;
  else if (control.type === "checkbox") control.checked = control.defaultChecked;
  else control.value = control.defaultValue;
  origins.delete(control);
  dismiss(control);
}

function valueOf(control) {
  const [{ holds, field }, text] = [control.dataset, control.value];
  if (holds === "boolean") return control.checked;
  if (holds === "string" || holds === "lines") return text;
  if (text === "") return null;
  if (holds === "date") return text;
  if (holds === "any") return NUMERAL.test(text) && text.replace(/\D/g, "").length <= 15 ? Number(text) : text;
  if (control.type === "number") return control.valueAsNumber;
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${field} holds JSON, such as ["a", "b"], and this is not JSON.`);
  }
}

const valuesOf = (controls) => Object.fromEntries(controls.map((control) => [control.dataset.field, valueOf(control)]));

// What the person sees now of the row or form that holds `source`, and where its edits go.
function sight(source) {
  const [card, owner] = [source.closest(".card"), source.closest("[data-was]")];
  const { target, initial } = source.closest("[data-target]")?.dataset ?? {};
  const [seen, index] = [Number(owner?.dataset.gone ?? card.dataset.revision), owner?.dataset.place];
  return { card, owner, place: source.closest(".element") ?? card, target, initial, seen, index: index && Number(index), was: owner && fieldsOf(owner) };
}

// What the person saw when they began to change each control.
const origins = new WeakMap();
// For each row or form, the values that they have since saved, or agreed to replace.
const accepted = new WeakMap();
const accept = (owner, revision, values) => accepted.set(owner, [...(accepted.get(owner) ?? []), { revision, values }]);
const expected = ({ owner, seen, was }) => Object.assign({}, was, ...(accepted.get(owner) ?? []).filter((one) => one.revision > seen).map((one) => one.values));

// One at a time for each card, so that each starts from what the last one left.
const queues = new WeakMap();
let unsent = 0;

function inTurn(card, act) {
  unsent++;
  const turn = async () => {
    await act().catch(reportError);
    unsent--;
    // If this fails the page says that it is offline, and the stream catches up later.
    await redraw(card).catch(nothing);
  };
  queues.set(card, (queues.get(card) ?? Promise.resolve()).then(turn));
}

// `initial` is JSON that goes back as it came: parsing it would round long integers.
function send({ card, target, initial }, change, headers) {
  const body = `{"edit":{${initial ? `"initial":${initial},` : ""}${JSON.stringify({ path: target, ...change }).slice(1)}}`;
  return call("PATCH", cardPath(card), new Blob([body]), { headers });
}

const placeOf = ({ place, card }) => (place.isConnected ? place : card);

// Make a write that no control shows. If it fails it can be tried again, under the same key.
function perform(origin, failed, write, headers = newKey()) {
  inTurn(origin.card, () =>
    write(headers).catch((failure) => {
      tell(placeOf(origin), {}, [failed, failure.message], { "Try again": () => perform(origin, failed, write, headers), Discard: nothing });
    }),
  );
}

function restore(origin) {
  const { seen, index } = origin;
  const was = expected(origin);
  perform(origin, `Not put back: ${summary(was)}`, (headers) => send(origin, { seen, index, was, restore: true }, headers));
}

// Save what some controls of one row or form hold now. A repeat is harmless, since the same value is no clash.
function save(controls, saved = nothing) {
  const now = sight(controls[0]);
  for (const control of controls) if (!origins.has(control)) origins.set(control, now);
  const [begun, states] = [controls.map((control) => origins.get(control)), controls.map(stateOf)];
  const [origin] = begun;
  let values;
  try {
    values = valuesOf(controls);
  } catch (failure) {
    return controls.forEach((control) => refused(control, origin, failure));
  }
  inTurn(origin.card, async () => {
    const { seen, index, owner } = origin;
    const was = expected(origin);
    controls.forEach(({ dataset: { field } }, at) => (was[field] = expected(begun[at])[field]));
    const change = owner.dataset.edit === "set" ? { was: was.text, set: values.text } : { was, merge: values };
    // A value that is typed back meanwhile looks unedited, and a redraw would replace it.
    for (const control of controls) control.dataset.keep = "";
    try {
      accept(owner, (await send(origin, { seen, index, ...change }, newKey())).revision, values);
    } catch (failure) {
      const clashing = controls.filter((control) => Object.hasOwn(failure.theirs ?? {}, control.dataset.field));
      for (const control of clashing.length ? clashing : controls) refused(control, origins.get(control) ?? origin, failure, values);
      return;
    } finally {
      for (const control of controls) delete control.dataset.keep;
    }
    controls.forEach(dismiss);
    controls.forEach((control, at) => settle(control, states[at]));
    saved();
  });
}

// Save a control again, with the rest of its form.
const resave = (control) => (control.form?.dataset.edit ? control.form.requestSubmit() : save([control]));

function refused(control, origin, failure, values = {}) {
  const { field } = control.dataset;
  const [title, mine] = [`Not saved: ${nameOf(control)}.`, `Yours says: ${textOf(values[field])}`];
  if (failure.gone) {
    // The row on the page may stand for another by now, so the text moves to the notice.
    discard(control);
    const merge = { ...expected(origin), ...values };
    const add = () => perform(origin, `Not added: ${summary(merge)}`, (headers) => send(origin, { append: merge }, headers));
    tell(placeOf(origin), {}, [`${title} Someone else removed or replaced “${summary(origin.was)}”.`, mine], { "Add it again": add, Discard: nothing });
  } else if (failure.theirs) {
    const theirs = failure.theirs[field];
    const keep = () => (accept(origin.owner, Math.max(origin.seen + 1, Number(origin.card.dataset.revision)), { [field]: theirs }), resave(control));
    const lines = [`${title} Someone else changed it first.`, `Theirs says: ${textOf(theirs)}`, mine];
    tell(placeOf(origin), control, lines, { "Keep mine": keep, "Use theirs": () => (discard(control), control.form?.dataset.edit === "merge" && resave(control)) });
  } else {
    tell(placeOf(origin), control, [title, failure.message], { "Try again": () => resave(control), Discard: () => discard(control) });
  }
}

function remove(button) {
  const origin = sight(button);
  const { seen, index } = origin;
  let was;
  perform(origin, `Not deleted: ${summary(origin.was)}`, async (headers) => {
    was ??= expected(origin);
    try {
      await send(origin, { seen, index, was, remove: true }, headers);
    } catch (failure) {
      if (failure.gone) return;
      if (!failure.theirs) throw failure;
      const lines = [`Not deleted: ${summary(was)}. Someone else changed it first.`, `Theirs says: ${summary({ ...was, ...failure.theirs })}`];
      return tell(placeOf(origin), {}, lines, { Dismiss: nothing });
    }
    origin.owner.querySelectorAll(CONTROLS).forEach(discard);
    tell(placeOf(origin), {}, [`Deleted: ${summary(was)}`], { Undo: () => restore(origin), Dismiss: nothing }, { isFailure: false });
  });
  // Not the next row's button, where a second press would delete that too.
  const item = origin.owner;
  ((item.nextElementSibling ?? item.previousElementSibling)?.querySelector(CONTROLS) ?? origin.card).focus();
}

// The form is emptied at once, for the next item. If this one fails, its notice keeps it.
function append(form, controls) {
  const origin = sight(form);
  let item;
  try {
    item = { ...JSON.parse(form.dataset.base ?? "{}"), ...valuesOf(controls) };
  } catch (failure) {
    return showFailure(form, failure);
  }
  showFailure(form);
  form.reset();
  controls[0].focus();
  perform(origin, `Not added: ${summary(item)}`, (headers) => send(origin, { append: item }, headers));
}

grid.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.edit) return;
  event.preventDefault();
  const controls = [...form.querySelectorAll(CONTROLS)];
  const edited = controls.filter((control) => isEdited(control) || origins.has(control));
  if (form.dataset.edit === "append") append(form, controls);
  else if (edited.length) save(edited, () => toast("Saved"));
  else toast("Nothing to save");
});

// A control that was following the server starts a new edit. Text says so before it changes, and the others after.
grid.addEventListener("beforeinput", ({ target }) => {
  if (!isEdited(target) && !hasNotice(target) && !unsent) origins.delete(target);
});
grid.addEventListener("input", ({ target }) => {
  if (!target.closest("[data-was]")) return;
  if (!isEdited(target) && !unsent) discard(target);
  else if (!origins.has(target)) origins.set(target, sight(target));
});

grid.addEventListener("change", ({ target }) => {
  if (!target.closest("[data-items], [data-filter]") || !origins.has(target)) return;
  if (target.reportValidity()) save([target]);
  else refused(target, origins.get(target), new Error(target.validationMessage));
});

// Enter tries again with a cell that was refused, and Escape gives up a change.
grid.addEventListener("keydown", ({ target, key }) => {
  if (!target.matches("[data-items] input:not([type=checkbox])")) return;
  if (key === "Escape") discard(target);
  else if (key === "Enter" && hasNotice(target) && target.reportValidity()) save([target]);
});

grid.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const post = (path, body, headers) => call("POST", `${cardPath(button.closest(".card"))}/${path}`, body, { headers });
  if (button?.matches("[data-refresh]")) {
    perform(sight(button), "Not refreshed.", (headers) => post("retrigger", {}, headers));
  } else if (button?.matches("[data-action]")) {
    const [action, label] = [{ actionType: "action", payload: { buttonId: button.dataset.action } }, button.textContent];
    perform(sight(button), `Not sent: ${label}`, (headers) => post("actions", action, headers).then(() => toast(`Sent: ${label}`)));
  } else if (button?.matches("[data-remove]")) {
    remove(button);
  }
});

addEventListener("beforeunload", (event) => {
  if (unsent || hasFailures() || [...grid.querySelectorAll(CONTROLS)].some(isEdited)) event.preventDefault();
});

// What people do to cards. Each change is sent as a small `edit`, so it touches nothing else, shown or not.

import { call } from "./api.js";
import { grid, redraw } from "./board-cards.js";
import { showFailure, toast } from "./forms.js";

const CONTROLS = "input, select, textarea";
const cardPath = (card) => `/api/boards/${grid.dataset.board}/cards/${encodeURIComponent(card.dataset.card)}`;
const stateOf = (control) => (control.type === "checkbox" ? control.checked : control.value);

function isEdited(control) {
  if (control.options) return control.selectedIndex !== Math.max(0, [...control.options].findIndex((one) => one.defaultSelected));
  return stateOf(control) !== (control.type === "checkbox" ? control.defaultChecked : control.defaultValue);
}

// Let a control follow the server again.
function settle(control) {
  if (control.options) for (const option of control.options) option.defaultSelected = option.selected;
  else if (control.type === "checkbox") control.defaultChecked = control.checked;
  else control.defaultValue = control.value;
}

function valueOf(control) {
  const { holds, field } = control.dataset;
  if (holds === "boolean") return control.checked;
  if (holds === "string" || holds === "lines") return control.value;
  if (control.value === "") return null;
  if (holds === "date") return control.value;
  if (control.type === "number") return control.valueAsNumber;
  try {
    return JSON.parse(control.value);
  } catch {
    throw new Error(`${field} holds JSON, such as ["a", "b"], and this is not JSON.`);
  }
}

const valuesOf = (controls) => Object.fromEntries(controls.map((control) => [control.dataset.field, valueOf(control)]));

// One at a time for each card, so that each starts from what the last one left.
const queues = new WeakMap();
let unsent = 0;

function inTurn(source, act) {
  const [card, place] = [source.closest(".card"), source.closest(".element") ?? source.closest(".card")];
  unsent++;
  const turn = async () => {
    try {
      await act(card);
      showFailure(place);
    } catch (failure) {
      // Text is kept, to be sent again. A tick or a choice would look as if it had been saved.
      if (source.type === "checkbox") source.checked = source.defaultChecked;
      for (const option of source.matches("select") ? source.options : []) option.selected = option.defaultSelected;
      showFailure(place.isConnected ? place : card, failure);
    }
    unsent--;
    // If this fails the page says that it is offline, and the stream catches up later.
    await redraw(card).catch(() => {});
  };
  queues.set(card, (queues.get(card) ?? Promise.resolve()).then(turn));
}

// `was` and `initial` are JSON that goes back as it came: parsing it would round long integers.
async function send(card, source, change, was) {
  const { target, initial } = source.closest("[data-target]").dataset;
  const kept = Object.entries({ was, initial }).map(([key, json]) => (json ? `"${key}":${json},` : ""));
  const body = `{"edit":{${kept.join("")}${JSON.stringify({ path: target, ...change }).slice(1)}}`;
  try {
    await call("PATCH", cardPath(card), new Blob([body]));
  } catch (failure) {
    if (failure.status === 409) failure.message = "Someone else changed this first. Do it again to replace their change.";
    throw failure;
  }
}

// Send what controls hold. Those that have not been changed again meanwhile then follow the server.
async function saving(controls, sending) {
  const states = controls.map(stateOf);
  await sending();
  controls.filter((control, index) => stateOf(control) === states[index]).forEach(settle);
}

function editItem(source, changeOf) {
  const item = source.closest("[data-place]");
  inTurn(source, async (card) => {
    if (!item.isConnected) throw new Error("That row is no longer there.");
    const { place, was } = item.dataset;
    const controls = source.matches(CONTROLS) ? [source] : [];
    await saving(controls, () => send(card, item, { index: Number(place), ...changeOf(JSON.parse(was)) }, was));
  });
}

function editCell(control) {
  if (!control.reportValidity()) return;
  editItem(control, (was) => {
    const values = valuesOf([control]);
    // A to-do may be bare text.
    return was?.constructor === Object ? { merge: values } : { set: { text: was, ...values } };
  });
}

// What a note said when someone began to change it.
const begunFrom = new WeakMap();

const FORMS = {
  async merge(card, form, controls) {
    const edited = controls.filter(isEdited);
    await saving(edited, () => send(card, form, { merge: valuesOf(edited) }));
    toast("Saved");
  },
  async set(card, form, [note]) {
    const [was, text] = [begunFrom.get(form) ?? form.dataset.was, note.value];
    try {
      await saving([note], () => send(card, form, { set: text }, was));
    } catch (failure) {
      if (failure.status !== 409) throw failure;
      await redraw(card);
      begunFrom.delete(form);
      failure.details = [failure.message, `Theirs says: ${JSON.parse(form.dataset.was) ?? ""}`];
      throw failure;
    }
    if (note.value === text) begunFrom.delete(form);
    else begunFrom.set(form, JSON.stringify(text));
    toast("Saved");
  },
};

// The form is emptied at once, for the next item, and filled again if this one is refused.
function append(form, controls) {
  let item;
  try {
    item = { ...JSON.parse(form.dataset.base ?? "{}"), ...valuesOf(controls) };
  } catch (failure) {
    return showFailure(form.closest(".element"), failure);
  }
  const states = controls.map(stateOf);
  form.reset();
  controls[0].focus();
  inTurn(form, (card) =>
    send(card, form, { append: item }).catch((failure) => {
      if (!controls.some(isEdited)) controls.forEach((one, index) => (one[one.type === "checkbox" ? "checked" : "value"] = states[index]));
      throw failure;
    }),
  );
}

grid.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const controls = [...form.querySelectorAll(CONTROLS)];
  if (form.dataset.edit === "append") append(form, controls);
  else inTurn(form, (card) => FORMS[form.dataset.edit](card, form, controls));
});

grid.addEventListener("beforeinput", ({ target }) => {
  if (target.form?.dataset.edit === "set" && !isEdited(target)) begunFrom.set(target.form, target.form.dataset.was);
});

grid.addEventListener("change", ({ target }) => {
  if (target.closest("[data-items]")) editCell(target);
  else if (target.closest("[data-filter]")) inTurn(target, (card) => saving([target], () => send(card, target, { merge: valuesOf([target]) })));
});

// Enter tries again with a cell that was refused, and Escape gives up a change.
grid.addEventListener("keydown", ({ target, key }) => {
  if (!target.matches("[data-items] input:not([type=checkbox])") || !isEdited(target)) return;
  if (key === "Escape") target.value = target.defaultValue;
  else if (key === "Enter" && target.closest(".element").querySelector(":scope > [data-added]")) editCell(target);
});

grid.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-refresh]")) {
    inTurn(button, (card) => call("POST", `${cardPath(card)}/retrigger`, {}));
  } else if (button?.matches("[data-action]")) {
    const action = { actionType: "action", payload: { buttonId: button.dataset.action } };
    inTurn(button, (card) => call("POST", `${cardPath(card)}/actions`, action).then(() => toast(`Sent: ${button.textContent}`)));
  } else if (button?.matches("[data-remove]")) {
    editItem(button, () => ({ remove: true }));
    // Not the next row's button, where a second press would delete that too.
    const item = button.closest("[data-place]");
    ((item.nextElementSibling ?? item.previousElementSibling)?.querySelector(CONTROLS) ?? item.closest(".card")).focus();
  }
});

addEventListener("beforeunload", (event) => {
  if (unsent || [...grid.querySelectorAll(CONTROLS)].some(isEdited)) event.preventDefault();
});

// Follows a table's rows, or a list's items, from one drawing to the next, so that typing stays in its row.
// This decides only what is shown. The server works out where an edit lands, from the card's history.

export const CONTROLS = "input, select, textarea";
export const stateOf = (control) => (control.type === "checkbox" ? control.checked : control.value);

export function isEdited(control) {
  if (control.options) return control.selectedIndex !== Math.max(0, [...control.options].findIndex((one) => one.defaultSelected));
  return stateOf(control) !== (control.type === "checkbox" ? control.defaultChecked : control.defaultValue);
}

// What a row or form was drawn from. Notes and bare to-dos have the one field `text`. Long integers keep their digits.
export function fieldsOf(owner) {
  const exact = (_, value, context) => (Math.abs(value) > Number.MAX_SAFE_INTEGER && typeof value === "number" ? JSON.rawJSON(context.source) : value);
  const value = JSON.parse(owner.dataset.was, exact);
  return value?.constructor === Object ? value : { text: value };
}

let named = 0;

// Find the changed row that an old one became: the only one of its name, or else the one in its place with one change.
function successor(item, candidates) {
  const was = fieldsOf(item);
  const differs = (now, key) => JSON.stringify(now[key]) !== JSON.stringify(was[key]);
  const name = "id" in was ? "id" : Object.keys(was).find((key) => was[key] && typeof was[key] === "string");
  const namesakes = name ? candidates.filter((one) => !differs(fieldsOf(one), name)) : [];
  if (namesakes.length === 1) return namesakes[0];
  const placed = candidates.find((one) => one.dataset.place === item.dataset.place);
  const now = placed && fieldsOf(placed);
  return placed && Object.keys({ ...was, ...now }).filter((key) => differs(now, key)).length === 1 ? placed : null;
}

const isInUse = (item) => [...item.querySelectorAll(CONTROLS)].some((one) => isEdited(one) || one === document.activeElement);

// Give each fresh row the id of the old one that it follows from. A row that goes while in use stays, marked as gone.
export function nameItems(old, fresh) {
  const present = [...old.children].filter((item) => !item.dataset.gone);
  const byContent = Map.groupBy(present, (item) => item.dataset.was);
  const follows = new Map([...fresh.children].map((item) => [item, byContent.get(item.dataset.was)?.shift()]));
  const lost = [...byContent.values()].flat();
  for (const item of [...lost.filter(isInUse), ...lost.filter((one) => !isInUse(one)).slice(0, 20)]) {
    const next = successor(item, [...follows.keys()].filter((one) => !follows.get(one)));
    if (next) follows.set(next, item);
    else if (isInUse(item)) item.dataset.gone = item.closest(".card").dataset.revision;
  }
  for (const [item, match] of follows) item.id = match ? (match.id ||= `item-${++named}`) : `item-${++named}`;
  for (const item of [...old.children].filter((one) => one.dataset.gone && isInUse(one))) {
    item.id ||= `item-${++named}`;
    item.dataset.keep = "";
    fresh.insertBefore(item.cloneNode(), fresh.children[item.dataset.place] ?? null);
  }
}

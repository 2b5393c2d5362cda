// Tables that sort by a column's button: ascending, descending, then as they came.

const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
// By the id of the element that holds the table.
const chosen = new Map();

function compare(one, other) {
  const difference = one - other;
  return Number.isNaN(difference) ? collator.compare(one, other) : difference;
}

function arrange(element) {
  const { column, sign } = chosen.get(element.id) ?? {};
  const buttons = [...element.querySelectorAll("[data-sort]")];
  if (!buttons.length) return;
  const index = buttons.findIndex((button) => button.dataset.sort === column);
  buttons.forEach((button, at) => (button.parentNode.ariaSort = at !== index ? null : sign > 0 ? "ascending" : "descending"));
  const body = element.querySelector("tbody");
  const rows = [...body.rows].map((row) => ({ row, place: row.dataset.place, text: row.cells[index]?.textContent ?? "" }));
  // Empty cells go last either way.
  rows.sort((a, b) => !a.text - !b.text || (a.text && sign * compare(a.text, b.text)) || a.place - b.place);
  body.append(...rows.map(({ row }) => row));
}

// Give newly drawn HTML the order that its tables have on the page.
export function keepSorted(fresh) {
  for (const element of fresh.querySelectorAll(".element")) if (chosen.has(element.id)) arrange(element);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-sort]");
  if (!button) return;
  const [element, column] = [button.closest(".element"), button.dataset.sort];
  const last = chosen.get(element.id);
  if (last?.column === column && last.sign < 0) chosen.delete(element.id);
  else chosen.set(element.id, { column, sign: last?.column === column ? -1 : 1 });
  arrange(element);
});

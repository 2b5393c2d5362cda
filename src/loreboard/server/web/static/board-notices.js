// What an element says of its edits. Each failure has a notice of its own, which stays until it is dealt with.

const notices = new Map();
const make = (tag, fields) => Object.assign(document.createElement(tag), fields);

// Redrawing a card takes the marks off its controls.
function mark() {
  for (const [subject, notice] of notices) {
    if (!notice.isConnected) notices.delete(subject);
    else if (subject.matches?.("input, select, textarea")) subject.ariaInvalid = "true";
  }
}
document.addEventListener("drawn", mark);

export const hasNotice = (subject) => notices.has(subject);
export const hasFailures = () => [...notices.values()].some((notice) => notice.isConnected && notice.role === "alert");

export function dismiss(subject) {
  const notice = notices.get(subject);
  if (!notice) return;
  if (notice.contains(document.activeElement)) (subject.isConnected ? subject : notice.closest("[tabindex]"))?.focus();
  notice.remove();
  notices.delete(subject);
  subject.removeAttribute?.("aria-invalid");
}

// Show lines of text about a subject, with a button for each of `choices`, which maps labels to functions.
export function tell(place, subject, lines, choices, { isFailure = true } = {}) {
  dismiss(subject);
  const notice = make("div", { className: isFailure ? "notice danger edit" : "notice edit", role: isFailure ? "alert" : "status" });
  const buttons = make("div", { className: "row" });
  for (const [textContent, choose] of Object.entries(choices)) {
    buttons.append(make("button", { type: "button", className: "small", textContent, onclick: () => (dismiss(subject), choose()) }));
  }
  notice.dataset.added = "";
  notice.append(...lines.map((textContent) => make("p", { textContent })), buttons);
  place.append(notice);
  notices.set(subject, notice);
  mark();
}

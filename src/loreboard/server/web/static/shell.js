// What every page does: forms, the theme, relative times, copy buttons, dialogs and the search key.

import { dropDrafts } from "./drafts.js";
import { toast } from "./forms.js";
import "./presses.js";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
if (dropDrafts()) toast("An admin has erased text from history, so your unsaved drafts were discarded.", { isWarning: true });

const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");
const absolute = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

function tellTimes() {
  for (const time of document.querySelectorAll("time[data-ago]")) {
    const at = new Date(time.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    if (Number.isNaN(seconds)) continue;
    time.textContent = unit ? relative.format(Math.trunc(seconds / size), unit) : seconds > 5 ? "within a minute" : "just now";
    time.title ||= at.toLocaleString();
  }
  for (const time of document.querySelectorAll("time[data-at]")) time.textContent = absolute.format(new Date(time.dateTime));
}
tellTimes();
setInterval(tellTimes, 15000);
// Fire "drawn" on the document after changing the page.
document.addEventListener("drawn", tellTimes);

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-theme-switch]")) {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  } else if (button?.dataset.copy) {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    toast("Copied");
  } else if (button?.dataset.opens) {
    document.getElementById(button.dataset.opens).showModal();
  } else if (button?.matches("[data-dismiss]")) {
    button.closest("dialog").close();
  }
});

document.addEventListener("unpressed", () => toast("That had just changed, so your press was not taken. Check it, and press again."));

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  const box = document.querySelector("[data-search]");
  if (box) box.focus();
  else location.assign("/search");
});

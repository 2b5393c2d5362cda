// A new token or link is shown once, from the reply, and leaves the page with its dialog.

const dialog = document.getElementById("revealed");
const secret = document.getElementById("secret");

document.addEventListener("done", ({ target, detail }) => {
  if (!target.dataset.reveals) return;
  target.closest("dialog").close();
  secret.textContent = detail[target.dataset.reveals];
  for (const time of dialog.querySelectorAll("time[data-shows]")) {
    time.dateTime = detail[time.dataset.shows];
    time.textContent = new Date(time.dateTime).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  }
  for (const note of dialog.querySelectorAll("[data-shown-if]")) note.hidden = !detail[note.dataset.shownIf];
  dialog.showModal();
});

dialog.addEventListener("close", () => secret.replaceChildren());
// The Back button can bring a page back as it was left.
addEventListener("pagehide", () => {
  secret.replaceChildren();
  dialog.close();
});

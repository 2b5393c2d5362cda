// A new token or link is shown once, from the reply, and leaves the page with its dialog.

const dialog = document.getElementById("revealed");
const secret = document.getElementById("secret");

document.addEventListener("done", ({ target, detail }) => {
  if (!target.dataset.reveals) return;
  target.closest("dialog").close();
  secret.textContent = detail[target.dataset.reveals];
  dialog.showModal();
});

dialog.addEventListener("close", () => secret.replaceChildren());
// The Back button can bring a page back as it was left.
addEventListener("pagehide", () => {
  secret.replaceChildren();
  dialog.close();
});

// A lens's params go in the address. Their fields have no names, since a lens's author chooses those.

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".lens-params")) return;
  event.preventDefault();
  const filled = [...event.target.querySelectorAll("[data-param]")].filter((field) => field.value.trim());
  location.search = new URLSearchParams(filled.map((field) => [field.dataset.param, field.value.trim()]));
});

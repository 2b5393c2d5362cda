// Shows a tool's result: a view, the catalog of lenses, or an error.

const main = document.querySelector("main");
// What "Back" returns to: the elements as they were, and the one that had the focus.
const earlier = [];
let answered = false;

function resultText({ content = [], structuredContent, isError }) {
  const error = structuredContent?.error;
  // An unknown id's message goes on to list the catalog, which is drawn below it.
  const words = structuredContent?.catalog
    ? error.message.split("\n")[0]
    : content.map((block) => block.text ?? "").join("\n");
  return isError ? el("p.error", { role: "alert" }, words) : el("pre.custom", {}, words);
}

function catalogEntry({ id, type, title, summary, params }) {
  const inputs = params.map((param) => {
    const name = param.replace("?", "");
    const words = name === param ? name : `${name} (optional)`;
    return el("input", { name, placeholder: words, ariaLabel: words, required: name === param });
  });
  // Not a form, because a host's sandbox may forbid submitting one.
  const run = () => {
    if (inputs.every((input) => input.reportValidity())) {
      openLens(id, Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()])));
    }
  };
  const onEnter = (event) => {
    if (event.key !== "Enter") return;
    // Or the same key would go on to press "Back", which takes the focus.
    event.preventDefault();
    run();
  };
  for (const input of inputs) input.addEventListener("keydown", onEnter);
  const button = el("button.control", { onclick: run, ariaLabel: `Show ${id}` }, "Show");
  return el("article.item", {},
    el("span.title", {}, title),
    el("p.summary", {}, summary),
    el("div.meta", {}, type, el("code", {}, id),
      host.capabilities.serverTools && el("span.meta.end", {}, inputs, button)));
}

function resultParts(result) {
  const { view, catalog } = result.structuredContent ?? {};
  if (view) {
    // The queue says how much work there is, and holds only the first of it.
    const drawn = draw(view);
    const shown = drawn.querySelectorAll(".item").length;
    const isPage = !view.lens_id && shown < view.count;
    return [drawn, isPage && el("p.note", {}, `Showing the first ${number(shown)} of ${number(view.count)}.`)];
  }
  return [
    (result.isError || !catalog) && resultText(result),
    catalog && el("section.view", {},
      header({ title: "Lenses", count: catalog.length }, 1), el("div.stack", {}, catalog.map(catalogEntry))),
  ];
}

function show(...parts) {
  const back = earlier.length > 0 && el("button.control", { onclick: goBack }, "← Back");
  main.replaceChildren(...[back, ...parts].filter(Boolean));
  if (back) back.focus();
}

function goBack() {
  closeDetail();
  const { parts, focused } = earlier.pop();
  main.replaceChildren(...parts);
  focused.focus();
}

async function openLens(lens_id, params) {
  closeDetail();
  earlier.push({ parts: [...main.children], focused: document.activeElement });
  const waiting = el("p.empty", { role: "status" }, "Loading…");
  show(waiting);
  const result = await host.callTool("render_lens", { lens_id, params });
  if (waiting.isConnected) show(...resultParts(result));
}

const host = new Host({
  "ui/notifications/tool-result": (result) => {
    // A host may also announce the results of our own calls, which must not replace the view.
    if (answered && !result.structuredContent?.view) return;
    answered = true;
    show(...resultParts(result));
  },
  "ui/notifications/tool-cancelled": () => answered || show(el("p.empty", { role: "status" }, "The call was cancelled.")),
});

addEventListener("keydown", (event) => event.key === "Escape" && closeDetail());
host.connect().catch((error) => show(el("p.error", { role: "alert" }, `The host refused the widget: ${error.message}`)));

// The panel that shows one node, under the card or row that was clicked. One is open at a time.

const SHOWN_ELSEWHERE = ["title", "summary", "edges"];
let open = null;

function closeDetail() {
  if (!open) return;
  open.holder.remove();
  open.button.ariaExpanded = "false";
  open.button.focus({ preventScroll: true });
  open = null;
}

function toggleDetail(button, id) {
  const again = open?.button === button;
  closeDetail();
  if (again) return;
  const panel = el("section.detail.stack", { tabIndex: -1, ariaLabel: "Node detail" });
  const row = button.closest("tr");
  const holder = row ? el("tr", {}, el("td", { colSpan: row.cells.length }, panel)) : panel;
  (row ?? button.closest(".item")).after(holder);
  button.ariaExpanded = "true";
  open = { button, holder };
  loadDetail(panel, id);
}

async function loadDetail(panel, id) {
  panel.replaceChildren(el("p.note", { role: "status" }, `Loading ${id}…`));
  panel.focus();
  const result = await host.callTool("get_node", { id });
  const node = !result.isError && result.structuredContent;
  const controls = el("div.meta", {},
    node && el("button.control", { onclick: () => openLens("lens-lineage", { focus: id }) }, "Lineage"),
    el("button.control.end", { onclick: closeDetail }, "Close"));
  panel.replaceChildren(...(node ? nodeDetail(node, (to) => loadDetail(panel, to)) : [resultText(result)]), controls);
}

function nodeDetail({ raw, frontmatter, superseded_by, resolution, open_findings = [] }, follow) {
  const link = (id) => el("button.link", { onclick: () => follow(id) }, id);
  const facts = [
    superseded_by && [chip("superseded by", "warning"), link(superseded_by)],
    resolution && [chip("resolved by", "positive"), link(resolution.by)],
    ...open_findings.map((finding) => [chip("open finding", "warning"), link(finding.id)]),
    ...Object.entries(frontmatter)
      .filter(([name, value]) => !SHOWN_ELSEWHERE.includes(name) && value.length)
      .map(([name, value]) => [name, [value].flat().join(", ")]),
    ...frontmatter.edges.map((edge) => [edge.type, link(edge.to)]),
  ].filter(Boolean);
  const body = raw.replace(/^\s*---.*?[\r\n]---/s, "").trim();
  return [
    el("h2.heading", {}, frontmatter.title),
    el("p", {}, frontmatter.summary),
    el("dl", {}, facts.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])),
    body && el("div.body", {}, body),
  ].filter(Boolean);
}

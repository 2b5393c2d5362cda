// Draws a view tree, in the markup of page.html. Strings only ever become text nodes.

/** `spec` is "tag.class.class". Children that are null, undefined, false or "" are left out. */
function el(spec, properties, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = Object.assign(document.createElement(tag), { className: classes.join(" ") }, properties);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const number = (value) => value.toLocaleString("en-US");
const chip = (words, tone) => el(`span.chip.tone-${tone ?? "none"}`, {}, words);

const SUGGESTIONS = {
  do: { tone: "active", button: "Work on this", message: (id) => `Let's work on ${id}. Read it and its context first.` },
  blocked: { tone: "warning", button: "Help unblock", message: (id) => `What blocks ${id}, and how can we clear that?` },
  close: { tone: "positive", button: "Review to close", message: (id) => `Check whether ${id} can be closed.` },
  approve: { tone: "queued", button: "Review", message: (id) => `Help me review ${id}, which waits for approval.` },
};

function header(part, level) {
  const params = Object.entries(part.params ?? {}).filter(([, value]) => !part.title.includes(value));
  const { done, total } = part.progress ?? {};
  return el("header", {},
    el(`h${Math.min(level, 6)}.heading`, {}, part.title),
    part.as !== "workspace" && el("span.count", {}, number(part.count ?? 0)),
    params.map(([name, value]) => chip(`${name}: ${value}`)),
    part.progress && el("label.progress", {},
      el("progress", { max: total, value: done }), `${number(done)} of ${number(total)} done`));
}

/** Something that opens a node's detail, if the host lets us read nodes. */
function opener(id, words) {
  if (!host.capabilities.serverTools) return el("span.title", {}, words);
  const button = el("button.title", { ariaExpanded: "false", onclick: () => toggleDetail(button, id) }, words);
  return button;
}

/** The message goes out in the user's name, so it holds the id alone: a title is someone else's words. */
function messageButton(id, { button: words, message }) {
  const button = el("button.control.end", { ariaLive: "polite" }, words);
  button.onclick = async () => {
    const content = [{ type: "text", text: message(id) }];
    const reply = await host.request("ui/message", { role: "user", content }).catch(() => ({ isError: true }));
    button.textContent = reply?.isError ? "Not sent. Try again" : "Sent";
  };
  return button;
}

function item(one) {
  const suggestion = one.suggest && (SUGGESTIONS[one.suggest] ?? SUGGESTIONS.do);
  return el([one.status, one.flag].includes("superseded") ? "article.item.superseded" : "article.item", {},
    opener(one.id, one.label ?? one.title),
    el("p.summary", {}, one.summary),
    one.why && el("p.why", {}, chip(one.suggest, suggestion?.tone), " ", one.why),
    el("div.meta", {},
      one.status && chip(one.status, one.tone),
      one.flag && chip(one.flag, one.flag === "resolved" ? "positive" : "warning"),
      el(one.hue === undefined ? "span" : `span.hue.hue-${Math.round(one.hue / 30)}`, {}, one.type_name ?? one.type),
      el("code", {}, one.id),
      one.score !== undefined && el("span", {}, `score ${one.score}`),
      suggestion && messageButton(one.id, suggestion)));
}

function branch(tree) {
  return el(["li", tree.repeat && "repeat", tree.context && "context"].filter(Boolean).join("."), {},
    tree.edge && el("div.edge", {}, tree.label ?? tree.edge, tree.repeat && " (repeat)"),
    item(tree.item),
    tree.children?.length > 0 && el("ul", {}, tree.children.map(branch)));
}

function table({ columns, rows }) {
  const main = Math.max(columns.indexOf("title"), 0);
  const heading = (name) => name[0].toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");
  const cell = (row, words, index) => {
    const content = columns[index] === "status" && words ? chip(words, row.item?.tone) : words;
    return el(`td.cell-${columns[index]}`, {}, index === main ? opener(row.id, content || row.id) : content);
  };
  return el("div.scroll", {}, el("table", {},
    el("thead", {}, el("tr", {}, columns.map((name) => el("th", { scope: "col" }, heading(name))))),
    el("tbody", {}, rows.map((row) => el("tr", {}, row.cells.map((words, index) => cell(row, words, index)))))));
}

function view(part, level) {
  const children = part.children.map((child) => draw(child, level + 1));
  const lanes = part.as === "board" ? part.children.filter((child) => child.kind === "group").length : 0;
  return el(`section.view.span-${part.span ?? 1}`, {},
    header(part, level),
    lanes > 0 && el("div.lanes", {}, children.slice(0, lanes)),
    part.as === "workspace" ? el(`div.slots.columns-${part.columns}`, {}, children) : children.slice(lanes));
}

function draw(part, level = 1) {
  const children = () => part.children.map((child) => draw(child, level + 1));
  switch (part.kind) {
    case "view":
      return view(part, level);
    case "group":
      return el("section.group", {}, header(part, level), children(),
        !part.count && el("p.empty", {}, "Nothing here"),
        part.omitted > 0 && el("p.note", {}, `and ${number(part.omitted)} more`));
    case "list":
      return part.children.length ? el("div.stack", {}, children()) : el("p.empty", {}, "Nothing here");
    case "item":
      return item(part);
    case "tree":
      return el("ul.branches", {}, branch(part));
    case "table":
      return table(part);
    case "text":
      return el(part.role === "custom" ? "pre.custom" : `p.${part.role ?? "note"}`, {}, part.text);
    default:
      return el("p.note", {}, `This view has a part that the widget cannot draw: ${part.kind}`);
  }
}

// Make part of the page match new HTML, without disturbing focus, scrolling or what someone is typing.
// Elements are matched by id, else by position. One with data-keep is left alone, and so is whether one is open.

import { call } from "./api.js";

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html").body;
}

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  const held = old.matches("input, textarea, select") ? heldBy(old, fresh) : undefined;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-busy") continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  morphChildren(old, fresh);
  if (held && old.type !== "file") {
    if (old.value !== held.value) old.value = held.value;
    if ("checked" in old) old.checked = held.checked;
  }
}

// A control keeps a value that the person has changed, and otherwise follows the server.
function heldBy(old, fresh) {
  const edited =
    old instanceof HTMLSelectElement
      ? old.selectedIndex !== Math.max(0, [...old.options].findIndex((option) => option.defaultSelected))
      : ["checkbox", "radio"].includes(old.type)
        ? old.checked !== old.defaultChecked
        : old.value !== old.defaultValue;
  const { value, checked } = edited ? old : fresh;
  return { value, checked };
}

export function morphChildren(parent, freshParent) {
  const idOf = (node) => node.getAttribute?.("id");
  const fresh = [...freshParent.childNodes];
  const [byId, unnamed] = [new Map(), new Map()];
  for (const node of parent.childNodes) {
    if (idOf(node)) byId.set(idOf(node), node);
    else if (!node.matches?.("[data-added]")) (unnamed.get(node.nodeName) ?? unnamed.set(node.nodeName, []).get(node.nodeName)).push(node);
  }
  unnamed.forEach((nodes) => nodes.reverse());
  const next = fresh.map((node) => {
    const match = idOf(node) ? byId.get(idOf(node)) : unnamed.get(node.nodeName)?.pop();
    if (match?.nodeName !== node.nodeName) return node;
    morph(match, node);
    return match;
  });
  const staying = new Set(next);
  for (const node of [...parent.childNodes]) {
    if (!staying.has(node) && !node.matches?.("[data-added]")) node.remove();
  }
  // Moving an element takes its focus away, so the others are placed around the one that has it.
  let cursor = parent.firstChild;
  for (const node of next) {
    if (node === cursor || (node.parentNode === parent && node.contains(document.activeElement))) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

let latest = 0;

// Draw this page again from the server.
export async function refresh({ signal } = {}) {
  const mine = ++latest;
  const html = await call("GET", location.href, undefined, { signal });
  if (mine !== latest) return;
  morphChildren(document.querySelector("main"), parse(html).querySelector("main"));
  document.dispatchEvent(new Event("drawn"));
}

// A card's own page: live updates, the chat box, uploads and recording.

import { call } from "./api.js";
import "./board.js";
import { showFailure, toast } from "./forms.js";
import { refresh } from "./morph.js";
import "./redraw.js";
import { loadDraft, saveDraft } from "./drafts.js";

const { apiPath: api } = document.querySelector("#card-page").dataset;
const say = document.querySelector("#say");

// Once the card is removed, this address shows its history.
document.addEventListener("news", ({ detail }) => detail.order?.length === 0 && location.reload());

async function upload(file, query = "") {
  const headers = { "X-File-Name": encodeURIComponent(file.name) };
  return (await call("POST", `${api}/files${query}`, file, { headers })).file;
}

async function attempt(place, work) {
  if (place.ariaBusy === "true") return;
  place.ariaBusy = "true";
  try {
    await work();
    showFailure(place);
    await refresh();
  } catch (failure) {
    showFailure(place, failure);
  } finally {
    place.ariaBusy = null;
  }
}

function tellChosen() {
  document.querySelector("#chosen").textContent = [...say.elements.files.files].map((file) => file.name).join(", ");
}

function keepMessage() {
  const text = say.elements.text.value;
  saveDraft(sessionStorage, api, text ? { text } : null);
}

// So that sending again after a failure does not upload a file twice.
const uploaded = new WeakMap();

async function sendMessage() {
  const box = say.elements.text;
  const [text, chosen] = [box.value, [...say.elements.files.files]];
  if (!text.trim() && !chosen.length) return;
  const turn = crypto.getRandomValues(new Uint32Array(2)).join("");
  for (const file of chosen) {
    if (!uploaded.has(file)) uploaded.set(file, await upload(file, `?inChat=true&turn-id=${turn}`));
  }
  const message = { text, turn, files: chosen.map((file) => uploaded.get(file)) };
  if ("hasHandler" in say.dataset) await call("POST", `${api}/actions`, { actionType: "chat-send", payload: message });
  else await call("POST", `${api}/chats`, { ...message, role: "user" });
  // Whatever was typed while it was being sent stays.
  if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  keepMessage();
  say.elements.files.value = "";
  tellChosen();
  document.querySelector("#talk").scrollTop = 0;
}

if (say) {
  say.elements.text.value ||= loadDraft(sessionStorage, api)?.text ?? "";
  say.addEventListener("input", keepMessage);
  say.addEventListener("change", tellChosen);
  say.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(say, sendMessage);
  });
}

document.querySelector("#upload")?.addEventListener("change", ({ target }) => {
  const chosen = [...target.files];
  target.value = "";
  attempt(document.querySelector("#files"), async () => {
    for (const file of chosen) toast(`Uploaded ${(await upload(file)).name}`);
  });
});

// Only a decision can assume something.
document.addEventListener("change", ({ target }) => {
  if (target.id === "assumed" && target.value) target.form.elements.type.value = "decision";
});

document.querySelector("#record")?.addEventListener("done", ({ target, detail }) => {
  const notice = document.querySelector("#recorded");
  Object.assign(notice.querySelector("a"), { href: `/nodes/${encodeURIComponent(detail.id)}`, textContent: detail.id });
  notice.hidden = false;
  target.reset();
});

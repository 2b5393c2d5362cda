// A card's own page: live updates, the chat box, uploads and recording.

import { call, callOnce, newKey } from "./api.js";
import "./board.js";
import { tell } from "./board-notices.js";
import { showFailure, toast, whileBusy } from "./forms.js";
import { refresh } from "./morph.js";
import "./redraw.js";
import { loadDraft, saveDraft } from "./drafts.js";

const { apiPath: api } = document.querySelector("#card-page").dataset;
const say = document.querySelector("#say");

// Once the card is removed, this address shows its history.
document.addEventListener("news", ({ detail }) => detail.order?.length === 0 && location.reload());

// A file keeps its key, so sending it again after a failure does not upload it twice.
const keys = new WeakMap();

async function upload(file, query = "") {
  if (!keys.has(file)) keys.set(file, newKey());
  const headers = { "X-File-Name": encodeURIComponent(file.name), ...keys.get(file) };
  return (await call("POST", `${api}/files${query}`, file, { headers })).file;
}

function attempt(place, work) {
  return whileBusy(place, async () => {
    try {
      await work();
      showFailure(place);
      await refresh();
    } catch (failure) {
      showFailure(place, failure);
    }
  });
}

function tellChosen() {
  document.querySelector("#chosen").textContent = [...say.elements.files.files].map((file) => file.name).join(", ");
}

function keepMessage() {
  const text = say.elements.text.value;
  saveDraft(sessionStorage, api, text ? { text } : null);
}

const uploaded = new WeakMap();
// The turn of the message being written. It outlasts a failure, since a retry must be the same request.
let turn;

async function sendMessage() {
  const box = say.elements.text;
  const [text, chosen] = [box.value, [...say.elements.files.files]];
  if (!text.trim() && !chosen.length) return;
  turn ??= crypto.getRandomValues(new Uint32Array(2)).join("");
  for (const file of chosen) {
    if (!uploaded.has(file)) uploaded.set(file, await upload(file, `?inChat=true&turn-id=${turn}`));
  }
  const message = { text, turn, files: chosen.map((file) => uploaded.get(file)) };
  if ("hasHandler" in say.dataset) await callOnce("POST", `${api}/actions`, { actionType: "chat-send", payload: message });
  else await callOnce("POST", `${api}/chats`, { ...message, role: "user" });
  turn = null;
  // Whatever was typed or chosen while it was being sent stays.
  if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  keepMessage();
  if (chosen.includes(say.elements.files.files[0])) say.elements.files.value = "";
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

// Files go one at a time, in the order in which they were chosen.
let uploads = Promise.resolve();
let waiting = 0;

function enqueue(file) {
  const place = document.querySelector("#files");
  [waiting, place.ariaBusy] = [waiting + 1, "true"];
  uploads = uploads.then(async () => {
    try {
      toast(`Uploaded ${(await upload(file)).name}`);
    } catch (failure) {
      tell(place, file, [`Not uploaded: ${file.name}`, failure.message], { "Try again": () => enqueue(file), Discard: () => {} });
    }
    if (--waiting === 0) place.ariaBusy = null;
    await refresh().catch(() => {});
  });
}

document.querySelector("#upload")?.addEventListener("change", ({ target }) => {
  [...target.files].forEach(enqueue);
  target.value = "";
});
addEventListener("beforeunload", (event) => waiting && event.preventDefault());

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

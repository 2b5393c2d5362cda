// Follows the stream that #link names in data-stream, and says there when it cannot.
// Each frame is fired on the document as a "news" event.

import { call } from "./api.js";

// The server says something every 15 seconds.
const SILENCE_MS = 40000;
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [250, 4000];

const [link, offline] = ["link", "offline"].map((id) => document.getElementById(id));
const { stream } = link.dataset;
let [source, timer, wait] = [null, 0, FIRST_WAIT_MS];

function show(state, tone, trouble = "") {
  if (link.textContent !== state) Object.assign(link, { textContent: state, className: `tag ${tone}` });
  if (offline.textContent !== trouble) Object.assign(offline, { textContent: trouble, hidden: !trouble });
}

function after(milliseconds, next) {
  clearTimeout(timer);
  timer = setTimeout(next, milliseconds);
}

function disconnect() {
  source?.close();
  clearTimeout(timer);
}

// A browser has only six connections to a server, so a tab that is out of sight gives its own up.
function connect() {
  disconnect();
  if (document.hidden) return show("Paused", "");
  source = new EventSource(stream);
  source.onerror = retry;
  source.onmessage = ({ data }) => {
    wait = FIRST_WAIT_MS;
    after(SILENCE_MS, retry);
    document.dispatchEvent(new CustomEvent("news", { detail: JSON.parse(data) }));
    show("Live", "positive");
  };
  after(SILENCE_MS, retry);
}

async function retry() {
  disconnect();
  after((wait = Math.min(2 * wait, LONGEST_WAIT_MS)), connect);
  if (link.textContent !== "Offline") show("Offline", "danger", "These cards may be out of date. Reconnecting…");
  // An event source does not say why it failed.
  const failure = await call("GET", "/api/boards", undefined, { signal: AbortSignal.timeout(wait) }).catch((error) => error);
  if (failure.status === 401) show("Offline", "danger", failure.message);
}

document.addEventListener("visibilitychange", connect);
addEventListener("online", connect);
connect();

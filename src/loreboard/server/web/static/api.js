// Calls to our own server, as the person who is signed in.

const metaOf = (page, name) => page.querySelector(`meta[name=${name}]`)?.content ?? "";
const parsePage = (html) => new DOMParser().parseFromString(html, "text/html");

export const person = metaOf(document, "person");
let csrf = metaOf(document, "csrf");

export class Failure extends Error {
  constructor(message, { status = 0, code, details = [], revision, theirs, gone } = {}) {
    super(message);
    Object.assign(this, { status, code, details, revision, theirs, gone });
  }
}

// Headers that make a write safe to send again: the server applies it once.
export const newKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

const unconfirmed = new Map();

// Call with a key that the same request keeps until it succeeds, so that pressing again after a lost reply is a retry.
export async function callOnce(method, path, body) {
  const name = JSON.stringify([method, path, body]);
  if (!unconfirmed.has(name)) unconfirmed.set(name, newKey());
  const reply = await call(method, path, body, { headers: unconfirmed.get(name) });
  unconfirmed.delete(name);
  return reply;
}

// Resolves to parsed JSON or to HTML text. A Blob is sent as it is, and any other body as JSON.
export async function call(method, ...request) {
  const used = csrf;
  try {
    return await send(method, ...request);
  } catch (failure) {
    if (failure.status !== 403 || method === "GET") throw failure;
    await followSession();
    if (csrf === used) throw failure;
    return send(method, ...request);
  }
}

// Signing in again in another tab starts a session with another token, which a fresh copy of this page has.
async function followSession() {
  const page = parsePage(await send("GET", location.href).catch(() => ""));
  if (!metaOf(page, "csrf")) return;
  if (metaOf(page, "person") !== person) {
    throw new Failure("This browser is now signed in as someone else. Sign in as yourself in a new tab, then try again here.", { status: 401 });
  }
  csrf = metaOf(page, "csrf");
}

async function send(method, path, body, { headers, signal } = {}) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  let response, text;
  try {
    response = await fetch(path, { method, body: sent, signal, headers: { "X-CSRF-Token": csrf, ...headers } });
    text = await response.text();
  } catch (error) {
    throw error.name === "AbortError" ? error : new Failure("The server cannot be reached.");
  }
  if (response.status === 401 || new URL(response.url).pathname === "/sign-in") {
    throw new Failure("You are signed out. Sign in again in a new tab, then carry on here.", { status: 401 });
  }
  const reply = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  if (!response.ok) throw failureOf(reply, response.status);
  return reply;
}

function failureOf(reply, status) {
  if (typeof reply === "string") {
    const said = parsePage(reply).querySelector("[data-problem]");
    const details = [...(said?.parentElement.querySelectorAll("li") ?? [])].map((line) => line.textContent);
    return new Failure(said?.textContent ?? `The server answered ${status}.`, { status, code: said?.dataset.problem, details });
  }
  // The graph's routes nest the error; the boards' do not.
  const error = typeof reply.error === "string" ? { ...reply, message: reply.error } : reply.error;
  return new Failure(error.message, { ...error, status });
}

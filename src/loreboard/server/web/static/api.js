// Calls to our own server, as the person who is signed in.

const csrf = document.querySelector("meta[name=csrf]")?.content ?? "";

export class Failure extends Error {
  constructor(message, { status = 0, details = [], revision } = {}) {
    super(message);
    Object.assign(this, { status, revision, details: details.length > 1 ? details : [] });
  }
}

// Resolves to parsed JSON or to HTML text. A Blob is sent as it is, and any other body as JSON.
export async function call(method, path, body, { headers, signal } = {}) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  let response, text;
  try {
    response = await fetch(path, { method, body: sent, signal, headers: { "X-CSRF-Token": csrf, ...headers } });
    text = await response.text();
  } catch (error) {
    throw error.name === "AbortError" ? error : new Failure("The server cannot be reached.");
  }
  if (response.status === 401 || new URL(response.url).pathname === "/sign-in") {
    throw new Failure("You are signed out. Sign in again in a new tab, then reload this one.", { status: 401 });
  }
  const reply = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  if (!response.ok) throw failureOf(reply, response.status);
  return reply;
}

function failureOf(reply, status) {
  if (typeof reply === "string") {
    const said = new DOMParser().parseFromString(reply, "text/html").querySelector("[data-problem]");
    return new Failure(said?.textContent ?? `The server answered ${status}.`, { status });
  }
  // The graph's routes nest the error; the boards' do not.
  const error = typeof reply.error === "string" ? { ...reply, message: reply.error } : reply.error;
  return new Failure(error.message, { ...error, status });
}

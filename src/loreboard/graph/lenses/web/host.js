// The view's side of MCP Apps (2026-01-26): JSON-RPC with the parent window.

const METHOD_NOT_FOUND = -32601;

class Host {
  capabilities = {};
  #waiting = new Map();
  #lastId = 0;
  #sizes = new ResizeObserver(() => this.#sendSize());
  #handlers;

  /** `handlers` maps a notification's method to a function of its params. */
  constructor(handlers) {
    this.#handlers = {
      ...handlers,
      "ping": () => {},
      "ui/notifications/host-context-changed": (context) => this.#adopt(context),
      "ui/resource-teardown": () => this.#sizes.disconnect(),
    };
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.#receive(data);
    });
  }

  async connect() {
    const { hostCapabilities, hostContext } = await this.request("ui/initialize", {
      appInfo: { name: "loreboard-view-tree", version: VERSION },
      appCapabilities: { availableDisplayModes: ["inline"] },
      protocolVersion: "2026-01-26",
    });
    this.capabilities = hostCapabilities ?? {};
    this.#adopt(hostContext ?? {});
    this.#send({ method: "ui/notifications/initialized", params: {} });
    this.#sizes.observe(document.body);
  }

  request(method, params) {
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** Resolves to a tool's result. A call that the host refuses looks like one that failed. */
  callTool(name, args) {
    return this.request("tools/call", { name, arguments: args }).catch((error) => ({
      isError: true,
      content: [{ type: "text", text: error.message }],
    }));
  }

  #send(message) {
    // A sandboxed frame cannot know its host's origin.
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  #receive({ id, method, params, result, error }) {
    if (method === undefined) {
      const call = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) call?.reject(new Error(error.message));
      else call?.resolve(result);
      return;
    }
    const known = Object.hasOwn(this.#handlers, method);
    if (known) this.#handlers[method](params ?? {});
    if (id === undefined) return;
    this.#send(known ? { id, result: {} } : { id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } });
  }

  #adopt({ theme, styles }) {
    const { style } = document.documentElement;
    if (theme) style.colorScheme = theme;
    for (const [name, value] of Object.entries(styles?.variables ?? {})) style.setProperty(name, value ?? "");
  }

  #sendSize() {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    this.#send({ method: "ui/notifications/size-changed", params: { width: innerWidth, height } });
  }
}

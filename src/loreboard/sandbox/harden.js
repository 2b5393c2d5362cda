// Runs once in each new context. Takes away all that is not a pure function of its input, freezes the rest,
// and evaluates to the function that loads a user's module.
(() => {
  "use strict";
  const refuse = (name) => function () { throw new Error(`${name} is not available in the sandbox`); };
  const makers = [function () {}, function* () {}, async function () {}, async function* () {}];
  const compile = Function;

  const noFunction = refuse("Function");
  noFunction.prototype = Function.prototype;
  for (const maker of makers) {
    Object.defineProperty(Object.getPrototypeOf(maker), "constructor", { value: noFunction });
  }
  globalThis.Function = noFunction;
  Math.random = refuse("Math.random");
  for (const name of ["Date", "eval", "performance", "queueMicrotask", "WeakRef", "FinalizationRegistry",
    "SharedArrayBuffer", "Atomics"]) {
    delete globalThis[name];
  }

  // A frozen prototype would stop `this.name = …` in a user's own error class.
  for (const key of ["name", "message"]) {
    const inherited = Error.prototype[key];
    Object.defineProperty(Error.prototype, key, {
      get: () => inherited,
      set(value) { Object.defineProperty(this, key, { value, writable: true, configurable: true }); },
    });
  }

  const iterators = [[], "", new Map(), new Set()].map((kind) => kind[Symbol.iterator]());
  const reached = new Set([globalThis, ...makers, ...iterators]);
  for (const value of reached) {
    if (Object(value) !== value) continue;
    Object.freeze(value);
    reached.add(Object.getPrototypeOf(value));
    for (const key of Reflect.ownKeys(value)) {
      const slot = Object.getOwnPropertyDescriptor(value, key);
      reached.add(slot.value).add(slot.get).add(slot.set);
    }
  }

  return (source) => {
    const load = compile(`"use strict";${source}`);
    // The module is loaded again for each call, so that none leaves state for the next.
    return (name, json) => {
      const exported = load();
      if (name === "") return "null";
      if (typeof exported[name] !== "function") throw new Error(`the code exports no function ${name}`);
      const result = exported[name](...JSON.parse(json));
      if (result instanceof Promise) throw new Error(`${name} must be synchronous`);
      return JSON.stringify(result) ?? "null";
    };
  };
})();

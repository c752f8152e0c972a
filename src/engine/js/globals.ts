// The globals of a program.

import { call } from "./call.ts";
import { askGateway } from "./caller.ts";
import { host, lazy } from "./host.ts";

const sorter = lazy<typeof import("./sort.ts")>("sort.ts");
const logger = lazy<typeof import("./values/console.ts")>("console.ts");

function unavailable(advice: string): () => never {
  return () => {
    throw new TypeError(advice);
  };
}

/** Defines properties that load a module when first read, and take its exports of the same names. */
function defineLazily(target: object, fileName: string, names: string[]): void {
  for (const name of names) {
    const set = (value: unknown) => Reflect.defineProperty(target, name, { value, writable: true });
    const get = () => {
      const value = (host.load(fileName) as Record<string, unknown>)[name];
      set(value);
      return value;
    };
    Object.defineProperty(target, name, { get, set, configurable: true });
  }
}

let logsAreOpen = true;

/** Whether `join` writes a value as the console would. Most lines hold nothing else, and need no formatter. */
function isSimple(value: unknown): boolean {
  return typeof value === "string" ? !value.includes("%") : typeof value === "number" && !Object.is(value, -0);
}

function log(...values: unknown[]): void {
  if (!logsAreOpen) return;
  logsAreOpen = host.log(values.every(isSimple) ? values.join(" ") : logger().format(values));
}

/** The rarer methods are inherited, through a proxy, so that they take no room until one is used. */
const rareMethods = new Proxy({}, { get: (_, name) => Reflect.get(logger().methods(log), name) });

Object.assign(globalThis, {
  call,
  sleep: (ms: unknown) => new Promise<void>((resolve) => host.setTimer(resolve, Number(ms))),
  console: { __proto__: rareMethods, log, info: log, warn: log, error: log, debug: log, trace: log },
  input: undefined,
  dryRun: false,
  fetch: unavailable(
    'fetch is not available. Reach the controller with await call({method: "GET", path: "/rkszones"}).',
  ),
  require: unavailable("require is not available. call, paginate, URL, crypto and the rest are globals."),
});

for (const [name, source] of host.primitives()) {
  if (source === "gateway") Object.assign(globalThis, { [name]: (argument?: unknown) => askGateway(name, argument) });
  else if (source !== "prelude") defineLazily(globalThis, source, [name]);
}

defineLazily(globalThis, "url.ts", ["URL", "URLSearchParams"]);
defineLazily(globalThis, "text.ts", ["TextEncoder", "TextDecoder"]);
defineLazily(globalThis, "clone.ts", ["structuredClone"]);
defineLazily(globalThis, "crypto.ts", ["crypto"]);
defineLazily(globalThis, "intl.ts", ["Intl"]);
defineLazily(globalThis, "timers.ts", ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate"]);

// Reading a reply's member from its promise would give `undefined`, and an empty answer that looks like a true one.
const notAwaited = {
  get: unavailable("This is a promise, not its value. Put await before the call."),
  configurable: true,
};
for (const member of ["ok", "body", "list", "results"]) Object.defineProperty(Promise.prototype, member, notAwaited);

/** Below this, loading `sort.ts` costs more than it saves. */
const LONG_ARRAY = 300;
const { sort, toSorted } = Array.prototype;

function isLongSort(items: unknown, compare: unknown): boolean {
  return typeof compare === "function" && Array.isArray(items) && items.length >= LONG_ARRAY;
}

Object.assign(Array.prototype, {
  sort(this: unknown[], compare: () => number) {
    return isLongSort(this, compare) && sorter().sortByKey(this, compare) ? this : sort.call(this, compare);
  },
  toSorted(this: unknown[], compare: () => number) {
    return isLongSort(this, compare) ? [...this].sort(compare) : toSorted.call(this, compare);
  },
});

// `update` and `diff`. The gateway reads the object and makes the request, since it alone may see its secrets.

import { type Reply, type Request, send } from "./call.ts";
import { host, lazy } from "./host.ts";
import { plainJson } from "./values/json.ts";

const encoder = lazy<typeof import("./values/encode.ts")>("encode.ts");

/** Takes `({path, surface, body})` or `(path, {surface, body})`. */
export function update(first: unknown, second?: unknown): Promise<Reply> {
  return send("update", () => (typeof first === "string" ? { ...(second as Request), path: first } : first));
}

export function diff(before: unknown, after: unknown): unknown {
  if (before instanceof Promise || after instanceof Promise) {
    throw new TypeError("diff was given a promise, not its value. Put await before the call.");
  }
  const pair = [before, after];
  return JSON.parse(host.diff(plainJson(pair) ?? encoder().requestJson(pair)));
}

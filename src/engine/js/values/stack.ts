// An error's `stack` as Node writes it: the message, then places in the program as it was sent. QuickJS's own has no
// message, and its places are in the rewritten script.

import { host, lazy } from "../host.ts";

const describer = lazy<typeof import("./describe.ts")>("describe.ts");
const { get: rawStack, set } = Object.getOwnPropertyDescriptor(Error.prototype, "stack") as PropertyDescriptor;
const { captureStackTrace } = Error;

/** Gives the error, whose message now names what was not a function. */
export function explained(error: Error): Error {
  const stack = error.message === "not a function" && rawStack?.call(error);
  if (stack) Reflect.set(error, "message", describer().notAFunction(stack));
  return error;
}

function written(error: Error, stack: unknown): unknown {
  if (typeof stack !== "string") return stack;
  return Error.prototype.toString.call(explained(error)) + host.trace(stack);
}

Object.defineProperty(Error.prototype, "stack", {
  get() {
    return written(this, rawStack?.call(this));
  },
  set,
});

Error.captureStackTrace = (error, above = Error.captureStackTrace) => {
  captureStackTrace(error, above);
  error.stack = written(error, error.stack) as string;
};

// What the engine calls in each run. This module and its imports are evaluated once, and every run pays to copy
// them, so whatever a typical run does not need is loaded lazily.

import "./globals.ts";
import "./locale.ts";
import "./values/stack.ts";
import { lazy, reportShortfall, run } from "./host.ts";
import { plainJson } from "./values/json.ts";

const encoder = lazy<typeof import("./values/encode.ts")>("encode.ts");
const describer = lazy<typeof import("./values/describe.ts")>("describe.ts");
const saver = lazy<typeof import("./save.ts")>("save.ts");

/** Called before the program. */
export function begin(input: unknown, dryRun: boolean, exportName?: string): void {
  if (exportName) run.exportName = exportName;
  Object.assign(globalThis, { input, dryRun });
  if (typeof input === "object" && input !== null) letBeParsed(input);
}

/** The gateway parses an `input` that came as JSON text, which the program may expect to do itself. */
function letBeParsed(input: unknown): void {
  const { parse, stringify } = JSON;
  JSON.parse = (text, reviver) => {
    if (text !== input) return parse(text, reviver);
    return reviver ? parse(stringify(input), reviver) : input;
  };
}

/** The program's result as JSON. The engine awaits a promise. */
export function encode(result: unknown): string | Promise<string> {
  if (run.exportName || run.hasEmitted) return saver().encode(result);
  return plainJson(result) ?? encoder().resultJson(result);
}

/** Called once, when no call is left open. `rejection` is one that nothing handled. The engine awaits a promise. */
export function finish(result: unknown, rejection?: string): Promise<unknown> | undefined {
  run.shortfall ??= rejection;
  return run.exportName || run.hasEmitted ? saver().finish(result) : reportShortfall();
}

/** A thrown value, as the message of a failure or a warning. */
export function describe(thrown: unknown): string {
  return describer().describe(thrown);
}

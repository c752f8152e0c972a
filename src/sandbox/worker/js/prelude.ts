// The globals of a program. Evaluated once, before the snapshot; the engine calls the exports in each run.

import { host } from "./host.ts";

const { stringify } = JSON;

function primitive(name: string): (argument?: unknown) => Promise<unknown> {
  return async (argument) => host.ask(name, stringify(argument) ?? "null");
}

function log(...values: unknown[]): void {
  host.log(values.map((value) => (typeof value === "string" ? value : describe(value))).join(" "));
}

Object.assign(globalThis, {
  call: primitive("call"),
  search_endpoints: primitive("search_endpoints"),
  list_tags: primitive("list_tags"),
  list_endpoints_by_tag: primitive("list_endpoints_by_tag"),
  get_endpoint_details: primitive("get_endpoint_details"),
  quota: primitive("quota"),
  sleep: (ms: unknown) => new Promise<void>((resolve) => host.setTimer(resolve, Number(ms))),
  console: { log, info: log, warn: log, error: log, debug: log },
  input: undefined,
  dryRun: false,
});

/** Called before the program. */
export function begin(input: unknown, dryRun: boolean): void {
  Object.assign(globalThis, { input, dryRun });
}

/** The program's result as JSON. The engine awaits a promise. */
export function encode(result: unknown): string | Promise<string> {
  return stringify(result) ?? "null";
}

/** A thrown value, as the message of a failure or a warning. */
export function describe(thrown: unknown): string {
  return thrown instanceof Error ? String(thrown) : (stringify(thrown) ?? String(thrown));
}

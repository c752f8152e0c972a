// What the engine gives the prelude. Programs cannot reach it.

/** What a question is rejected with. */
export interface Thrown extends Error {
  kind: "invalid" | "too_large" | "unavailable" | "internal";
}

export interface Host {
  /** The globals of the table of primitives. `source` is `gateway`, `prelude` or a module's file name. */
  primitives(): [name: string, source: string][];
  /** Asks the gateway, by a name in that table. Rejects with a `Thrown`. */
  ask(name: string, json: string): Promise<unknown>;
  /** Says how many unanswered reads the run need not wait for at its end. */
  setAbandoned(count: number): void;
  /** Sends one line at once. False when the logs are full, and further lines will be dropped. */
  log(line: string): boolean;
  warn(sentence: string): void;
  /** Calls back once. An exception from the callback fails the run. The id is above zero. */
  setTimer(callback: () => void, delayMs: number): number;
  clearTimer(id: number): void;
  /** At most 65,536, from the system. */
  randomBytes(count: number): Uint8Array;
  /** Of the run's wall-clock budget. */
  millisecondsLeft(): number;
  /** The program's own frames of QuickJS's stack, each after a line break, with their places in the text as sent. */
  trace(stack: string): string;
  /** What the program may have been calling when QuickJS made this stack. */
  callees(stack: string): string[];
  /** The exports of a module in `MODULES`, evaluated on first use in each run. Prefer `lazy`, which remembers. */
  load(fileName: string): unknown;

  // From natives.rs. `settings` is JSON: the options of a locale method, and `locale`.
  compare(settings: string, left: string, right: string): number;
  /** From a JSON array of two values, to the JSON of their differences. */
  diff(pair: string): string;
  /** The keys' positions in sorted order. Equal keys keep theirs. */
  orderNumbers(keys: number[], descends: boolean): Uint32Array;
  orderTexts(settings: string, keys: string[], descends: boolean): Uint32Array;
  formatNumber(settings: string, number: string): string;
  formatDate(settings: string, time: number): string;
  dateParts(settings: string, time: number): [type: string, value: string][];
  /** Each part by its property's name, or nothing for an invalid URL. */
  parseUrl(url: string, base: string | undefined): Record<string, string> | undefined;
  /** The new `href`. A value that the part cannot take changes nothing. */
  changeUrl(href: string, part: string, value: string): string;
  parseQuery(query: string): [name: string, value: string][];
  encodeQueryPart(text: string): string;
  encodeUtf8(text: string): Uint8Array;
  /** The text, whether all of it was valid, and how many bytes of an unfinished character `stream` held back. */
  decodeUtf8(base64: string, stream: boolean): [text: string, valid: boolean, held: number];
}

const globals = globalThis as { host?: Host };
export const host = globals.host as Host;
delete globals.host;

/** What the end of a run needs to know of it. `shortfall` is the first reason for which it is partial. */
export const run: { exportName?: string | undefined; hasEmitted?: boolean; shortfall?: string | undefined } = {};

/** The gateway gives the verdict, and sees failed calls by itself, but not an incomplete list. */
export function reportShortfall(): Promise<unknown> | undefined {
  return run.shortfall === undefined ? undefined : host.ask("shortfall", run.shortfall.slice(0, 500).toWellFormed());
}

/** `const url = lazy<typeof import("./url.ts")>("url.ts")`, then `url().parse(...)`. */
export function lazy<Module>(fileName: string): () => Module {
  let loaded: Module | undefined;
  return () => {
    loaded ??= host.load(fileName) as Module;
    return loaded;
  };
}

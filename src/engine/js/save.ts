// `save` and `emit`: values go to the gateway in pieces, so that no file has to fit in memory twice.

import { host, lazy, reportShortfall, run, type Thrown } from "./host.ts";
import { plainJson } from "./values/json.ts";

interface Step {
  ok: boolean;
  error?: string;
  message?: string;
}

const EMITTED = 0;
const BATCH_ROWS = 1000;
const PIECE_CHARACTERS = 1 << 20;

const encoder = lazy<typeof import("./values/encode.ts")>("encode.ts");
const toJson = (value: unknown) => plainJson(value) ?? encoder().resultJson(value);

async function ask(step: "open" | "rows" | "text" | "close", handle: number, content = ""): Promise<Step> {
  try {
    return (await host.ask(`file.${step}`, `${handle}:${content}`)) as Step;
  } catch (error) {
    if ((error as Thrown).kind !== "too_large") throw error;
    const message = `one row is too large (${(error as Error).message})`;
    host.warn(`A file was not saved: ${message}`);
    run.shortfall ??= `A file was not saved: ${message}`;
    return { ok: false, error: "too_large", message };
  }
}

/** The gateway marks a file that is closed after the run has fallen short. */
async function close(handle: number): Promise<Step> {
  await reportShortfall();
  return ask("close", handle);
}

async function sendRows(handle: number, rows: unknown[], batch = BATCH_ROWS): Promise<Step> {
  let step: Step = { ok: true };
  for (let at = 0; at < rows.length && step.ok; at += batch) {
    const some = rows.slice(at, at + batch);
    const json = await toJson(some);
    const fits = json.length <= PIECE_CHARACTERS || some.length === 1;
    step = await (fits ? ask("rows", handle, json) : sendRows(handle, some, Math.ceil(some.length / 8)));
  }
  return step;
}

async function sendText(handle: number, text: string): Promise<Step> {
  let step: Step = { ok: true };
  for (let at = 0; at < text.length && step.ok; ) {
    // Not between the halves of a character.
    const end = at + PIECE_CHARACTERS + ((text.codePointAt(at + PIECE_CHARACTERS - 1) ?? 0) > 0xffff ? 1 : 0);
    step = await ask("text", handle, text.slice(at, end).toWellFormed());
    at = end;
  }
  return step;
}

/** An array, a set or an iterator, or the `list` of what `paginate` gave. */
function rowsOf(value: unknown): unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (value instanceof Set || value instanceof Iterator) return Array.from(value as Iterable<unknown>);
  const listing = value as { list?: unknown; complete?: unknown } | null | undefined;
  return Array.isArray(listing?.list) && typeof listing.complete === "boolean" ? listing.list : undefined;
}

/** The rows in one page of a controller's list, given as the reply of `call` or as its body. */
function pageOf(value: unknown): { rows: unknown[]; isWhole: boolean } | undefined {
  const { ok, status, body, list, totalCount, hasMore } = (value ?? {}) as Record<string, unknown>;
  if (ok === true && typeof status === "number")
    return Array.isArray(body) ? { rows: body, isWhole: true } : pageOf(body);
  if (!Array.isArray(list) || (typeof totalCount !== "number" && typeof hasMore !== "boolean")) return undefined;
  return { rows: list, isWhole: hasMore !== true && !(list.length < Number(totalCount)) };
}

/** A table needs rows, so a page gives its own and any other value is one. */
function tableOf(value: unknown): unknown[] {
  const page = pageOf(value);
  if (page && !page.isWhole) {
    const why = `The file has only one page of a longer list, ${page.rows.length} rows. Use paginate to get them all.`;
    host.warn(why);
    run.shortfall ??= why;
  }
  return page?.rows ?? [value];
}

async function send(handle: number, name: string, value: unknown): Promise<Step> {
  const rows = rowsOf(value) ?? (/\.csv$/i.test(name) ? tableOf(value) : undefined);
  if (rows) return sendRows(handle, rows);
  return sendText(handle, typeof value === "string" && !/\.json$/i.test(name) ? value : await toJson(value));
}

let lastHandle = EMITTED;

export async function save(name: unknown, given: unknown): Promise<Step> {
  const value = await given;
  if (typeof name !== "string" || value === undefined) {
    throw new TypeError('save takes a name and a value, as in save("aps.csv", rows).');
  }
  if (typeof value === "string" && /\.csv$/i.test(name.trim())) {
    throw new TypeError("save writes the CSV itself: give it an array of objects.");
  }
  const handle = ++lastHandle;
  const opened = await ask("open", handle, name.toWellFormed());
  const sent = opened.ok ? await send(handle, name.trim(), value) : opened;
  return sent.ok ? close(handle) : sent;
}

/** Batches go one after another, in the order given. After a failure, every later one fails too. */
let emitting: Promise<unknown> | undefined;

function queue(step: () => Promise<Step>): Promise<unknown> {
  emitting = Promise.resolve(emitting).then(async () => {
    const { ok, error, message } = await step();
    if (!ok) throw new Error(`${error}: ${message}`);
  });
  return emitting;
}

export function emit(value: unknown): Promise<unknown> {
  run.hasEmitted = true;
  // Copied, since a program may empty its array and fill it again without waiting.
  const rows = (rowsOf(value) ?? pageOf(value)?.rows)?.slice() ?? [value];
  return queue(() => sendRows(EMITTED, rows));
}

/** Waits for what has been emitted so far. An export's result goes into its file instead. */
export async function encode(result: unknown): Promise<string> {
  const json = await toJson(run.exportName ? null : result);
  await emitting;
  return json;
}

/** Closes what was emitted. An export's result is part of that. */
export async function finish(result: unknown): Promise<void> {
  if (run.exportName && (run.hasEmitted ? rowsOf(result) : result != null)) {
    queue(() => send(EMITTED, run.exportName ?? "", result));
  } else if (!run.hasEmitted) {
    throw new TypeError("the export gave no rows: return an array, or call emit(rows).");
  }
  await queue(() => close(EMITTED));
}

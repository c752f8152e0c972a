// `call`: puts a request into the one shape that the gateway takes. Every check on its meaning is the gateway's.

import { host, lazy, type Thrown } from "./host.ts";
import { plainJson } from "./values/json.ts";

export interface Request {
  method?: unknown;
  path?: unknown;
  surface?: unknown;
  query?: unknown;
  body?: unknown;
  [other: string]: unknown;
}

export interface Reply {
  ok: boolean;
  status: number;
  body?: unknown;
  error?: string;
  message?: string;
  hint?: string;
}

type Question = "call" | "update";

const encoder = lazy<typeof import("./values/encode.ts")>("encode.ts");

/** Takes `(request)`, `(path, rest)` or `(method, path, rest)`. */
export function toRequest([first, second, third]: unknown[]): unknown {
  if (typeof first !== "string") return first;
  if (typeof second === "string") return { ...(third as Request), method: first, path: second };
  return { ...(second as Request), path: first };
}

/** Short enough that a refusal is never too large itself. */
function brief(text: unknown): string | undefined {
  return typeof text === "string" ? text.slice(0, 300).toWellFormed() : undefined;
}

/** The gateway answers this as a failed call, so that it counts even if the program drops the reply. */
function notSent(question: Question, request: unknown, error: Thrown["kind"], reason: string): Promise<unknown> {
  const { method, path, surface } = Object(request) as Request;
  const refused = { error, message: `The call was not sent: ${brief(reason)}.` };
  return host.ask(
    question,
    `${plainJson({ method: brief(method), path: brief(path), surface: brief(surface), refused })}`,
  );
}

export function call(...given: unknown[]): Promise<Reply> {
  return send("call", () => toRequest(given));
}

export async function send(question: Question, read: () => unknown): Promise<Reply> {
  let request: unknown;
  let json: string | undefined;
  try {
    request = read();
    json = plainJson(request);
    // JSON writes `null` for what it cannot hold, such as NaN.
    if (json === undefined || json.includes("null")) json = encoder().requestJson(request);
  } catch (error) {
    return (await notSent(question, request, "invalid", `${(error as Error)?.message ?? error}`)) as Reply;
  }
  try {
    const reply = (await host.ask(question, json)) as Reply & { isMalformed?: true };
    if (reply.isMalformed) await host.ask("malformed_reply", json);
    return reply;
  } catch (error) {
    const { kind, message } = error as Thrown;
    if (kind !== "too_large") throw error;
    return (await notSent(question, request, "too_large", `${message}. Send the items in several calls`)) as Reply;
  }
}

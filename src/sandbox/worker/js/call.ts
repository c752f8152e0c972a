// `call`: puts a request into the one shape that the gateway takes. Every check on it is the gateway's.

import { host, lazy } from "./host.ts";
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

const encoder = lazy<typeof import("./values/encode.ts")>("encode.ts");

/** Takes `(request)`, `(path, rest)` or `(method, path, rest)`. */
export function toRequest([first, second, third]: unknown[]): unknown {
  if (typeof first !== "string") return first;
  if (typeof second === "string") return { ...(third as Request), method: first, path: second };
  return { ...(second as Request), path: first };
}

let hasWarned = false;

/** The gateway never sees such a call, so it is not among the reply's failed ones. A warning stands in. */
function notSent(error: string, reason: string): Reply {
  const message = `A call was not sent: ${reason}`;
  if (!hasWarned) host.warn(message);
  hasWarned = true;
  return { ok: false, status: 0, error, message };
}

export async function call(...given: unknown[]): Promise<Reply> {
  let json: string;
  try {
    const request = toRequest(given);
    json = plainJson(request) ?? encoder().requestJson(request);
  } catch (error) {
    return notSent("invalid_request", `it cannot be written as JSON (${error}).`);
  }
  try {
    const reply = (await host.ask("call", json)) as Reply & { isMalformed?: true };
    if (reply.isMalformed) await host.ask("malformed_reply", json);
    return reply;
  } catch (error) {
    const { message } = error as Error;
    if (!message.startsWith("the argument of call is")) throw error;
    return notSent("too_large", `${message}. Send the items in several calls.`);
  }
}

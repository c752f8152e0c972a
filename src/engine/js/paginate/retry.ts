// Which failed pages are worth asking for once more, and when.

import type { Reply } from "../call.ts";

/** 0 is no answer, and a 200 fails when it is not the API's JSON. */
export const PASSING = [0, 200, 408, 429, 500, 502, 503, 504];
const USUAL_PAUSE_MS = 200;

/** How long to wait before the second try, or `undefined` if there should be none. */
export function pauseBeforeRetry(failure: Reply & { retry_after?: number | string }): number | undefined {
  const { status, error, retry_after: after } = failure;
  if (!PASSING.includes(status) || error === "invalid_request" || (status === 200 && !error)) return undefined;
  const askedMs = typeof after === "number" ? after * 1000 : Date.parse(after ?? "") - Date.now();
  return Number.isNaN(askedMs) ? USUAL_PAUSE_MS : Math.max(askedMs, 0);
}

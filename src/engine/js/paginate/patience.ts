// Giving up on a read, so that a page which stalls does not take the run with it.

import type { Reply } from "../call.ts";
import { host } from "../host.ts";

export const NO_ANSWER: Reply = {
  ok: false,
  status: 0,
  error: "network_error",
  message: "The controller had not answered when the run's time was nearly up.",
};

let abandoned = 0;

/** Lets the run end without `reading`, which has one call open until it settles. */
export function abandon(reading: Promise<unknown>): void {
  const settled = () => host.setAbandoned(--abandoned);
  host.setAbandoned(++abandoned);
  reading.then(settled, settled);
}

/** What `reading` gives, or `NO_ANSWER` once the run has only `spareMs` left. */
export function inTime<Value>(reading: Promise<Value>, spareMs: number): Promise<Value | Reply> {
  return new Promise((resolve, reject) => {
    const giveUp = () => {
      abandon(reading);
      resolve(NO_ANSWER);
    };
    const timer = host.setTimer(giveUp, host.millisecondsLeft() - spareMs);
    reading.finally(() => host.clearTimer(timer)).then(resolve, reject);
  });
}

// Timers. An id is a number, as in a browser.

import { host } from "../host.ts";

/** The engine's current timer for each interval, by the interval's id. */
const intervals = new Map<number, number>();

function bind(callback: unknown, values: unknown[]): () => void {
  if (typeof callback !== "function") throw new TypeError("A timer's first argument must be a function.");
  return () => callback(...values);
}

export function setTimeout(callback: unknown, delay?: unknown, ...values: unknown[]): number {
  return host.setTimer(bind(callback, values), Number(delay));
}

export function setImmediate(callback: unknown, ...values: unknown[]): number {
  return setTimeout(callback, 0, ...values);
}

export function setInterval(callback: unknown, delay?: unknown, ...values: unknown[]): number {
  const [run, period] = [bind(callback, values), Math.max(Number(delay) || 1, 1)];
  const tick = () => {
    intervals.set(id, host.setTimer(tick, period));
    run();
  };
  const id: number = host.setTimer(tick, period);
  return id;
}

export function clearTimeout(id: unknown): void {
  host.clearTimer(intervals.get(Number(id)) ?? Number(id));
  intervals.delete(Number(id));
}

export const clearInterval = clearTimeout;

// Watches what a memory limit would count of a gateway and its workers.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { family } from "../../bench/support/usage.ts";

/** Pages that workers share with the process that forked them count once for each, so this errs on the high side. */
function anonymousMebibytes(pid: number): number {
  try {
    return Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
  } catch {
    // It has exited since it was listed.
    return 0;
  }
}

export const mebibytes = (pid: number): number =>
  Math.round(family(pid).reduce((total, each) => total + anonymousMebibytes(each), 0));

/** The highest reading, of one every few milliseconds. */
export async function peakMebibytes(pid: number, during: () => Promise<unknown>): Promise<number> {
  let peak = 0;
  let isOver = false;
  const watch = async () => {
    for (; !isOver; await sleep(2)) peak = Math.max(peak, mebibytes(pid));
  };
  const work = during().finally(() => {
    isOver = true;
  });
  await Promise.all([watch(), work]);
  return peak;
}

// What a process and all its descendants use, from /proc.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** A worker can exit between two reads. */
function unlessGone<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return otherwise;
    throw error;
  }
}

const text = (path: string) => unlessGone(() => readFileSync(path, "utf8"), "");
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

export function family(pid: number): number[] {
  const threads = unlessGone(() => readdirSync(`/proc/${pid}/task`), []);
  const children = threads.flatMap((thread) => text(`/proc/${pid}/task/${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.flatMap((child) => family(Number(child)))];
}

/** Proportional set size. */
export function megabytes(pid: number): number {
  const kibibytes = family(pid).map((each) =>
    Number(/^Pss:\s+(\d+)/m.exec(text(`/proc/${each}/smaps_rollup`))?.[1] ?? 0),
  );
  return (sum(kibibytes) * 1024) / 1e6;
}

export async function peakMegabytes(pid: number, during: Promise<unknown>, everyMs = 25): Promise<number> {
  let [peak, over] = [0, false];
  const watched = during.finally(() => {
    over = true;
  });
  watched.catch(() => {});
  while (!over) {
    peak = Math.max(peak, megabytes(pid));
    await sleep(everyMs);
  }
  await watched;
  return peak;
}

export function cpuSeconds(pid: number): number {
  const fields = text(`/proc/${pid}/stat`).split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

export const descriptors = (pid: number): number => readdirSync(`/proc/${pid}/fd`).length;

export function folderMegabytes(folder: string): number {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return sum(names.map((name) => unlessGone(() => statSync(join(folder, name)).blocks * 512, 0))) / 1e6;
}

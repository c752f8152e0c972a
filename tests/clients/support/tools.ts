// Outside programs (tests/tools.txt lists them), and what running them as servers needs.

import { type SpawnSyncOptions, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";

/** Test options that skip the test where a program is absent. */
export function needs(...programs: string[]): { skip: string | false } {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const absent = programs.filter((program) => !folders.some((folder) => existsSync(join(folder, program))));
  const note = `${absent.join(", ")} not on PATH: see tests/tools.txt`;
  if (absent.length > 0 && process.env.CI === "true") throw new Error(note);
  return { skip: absent.length > 0 && note };
}

const SCRATCH = mkdtempSync(join(tmpdir(), "sz-mcp-test-"));
// A test may run a program there as another user.
chmodSync(SCRATCH, 0o711);
process.once("exit", () => rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 3 }));

/** A folder that is removed when this process ends. */
export function scratch(): string {
  return mkdtempSync(join(SCRATCH, "folder-"));
}

/** Gives standard output, or throws all that the program said. */
export function run(program: string, words: string[], options: SpawnSyncOptions = {}): string {
  const { status, stdout, stderr, error } = spawnSync(program, words, { ...options, encoding: "utf8" });
  if (status !== 0) throw new Error(`${program} ${words.join(" ")}: ${error ?? stderr + stdout}`);
  return stdout;
}

export interface Daemon {
  log(): string;
  stop(): Promise<void>;
}

export function daemon(program: string, words: string[]): Daemon {
  const path = join(scratch(), "log");
  const file = openSync(path, "a");
  const child = spawn(program, words, { stdio: ["ignore", file, file], env: { PATH: process.env.PATH } });
  closeSync(file);
  const exited = once(child, "exit");
  process.prependOnceListener("exit", () => child.kill("SIGKILL"));
  return {
    log: () => readFileSync(path, "utf8").slice(-2000),
    async stop() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

// Below the range from which the kernel picks ports, so that nothing takes one while its server is down.
let lastPort = 20_000 + Math.floor(Math.random() * 10_000);

export async function freePort(): Promise<number> {
  const port = ++lastPort;
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}

/** Tries `attempt` until it stops throwing. `context` adds to the last failure. */
export async function eventually<T>(attempt: () => T | Promise<T>, context = () => ""): Promise<T> {
  const deadline = Date.now() + 60_000;
  for (;;) {
    try {
      return await attempt();
    } catch (cause) {
      if (Date.now() > deadline) throw new Error(`gave up waiting: ${cause}\n${context()}`, { cause });
      await setTimeout(250);
    }
  }
}

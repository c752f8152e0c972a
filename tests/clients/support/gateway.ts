// Starts the binary's server commands, as a user would.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { scratch } from "./tools.ts";

export const ROOT = join(import.meta.dirname, "../../..");
export const BINARY = process.env.SZMCP_BINARY ?? join(ROOT, "target/debug/sz-mcp");

export interface GatewayFacts {
  url: string;
  mcp_url: string;
  metrics_url: string;
}

export interface DemoFacts extends GatewayFacts {
  token: string;
  email: string;
  password: string;
}

export interface SimulatorFacts {
  url: string;
  username: string;
  password: string;
  pin: string;
  certificate: string;
}

export interface Server<Facts> {
  /** The line that it printed once ready. */
  facts: Facts;
  process: ChildProcess;
  /** Its working folder, removed when it stops. */
  folder: string;
  log(): string;
  stop(): Promise<void>;
}

export interface StartOptions {
  env?: Record<string, string>;
  /** A command to run it under, such as `taskset`. */
  prefix?: string[];
  binary?: string;
}

/** Runs `sz-mcp ...words` on a free port, in a folder of its own. */
export async function start<Facts>(words: string[], options: StartOptions = {}): Promise<Server<Facts>> {
  const folder = scratch();
  const logPath = join(folder, "log");
  const logFile = openSync(logPath, "a");
  const listen = words.includes("--listen") ? [] : ["--listen", "127.0.0.1:0"];
  const [command = "", ...rest] = [...(options.prefix ?? []), options.binary ?? BINARY, ...words, "--json", ...listen];
  // A server that is killed cannot remove its temporary files, so they go where they are removed for it.
  const env = { PATH: process.env.PATH, TMPDIR: folder, ...options.env };
  const child = spawn(command, rest, { cwd: folder, env, stdio: ["ignore", "pipe", logFile] });
  closeSync(logFile);
  const kill = () => child.kill("SIGKILL");
  process.prependOnceListener("exit", kill);
  const exited = once(child, "exit");
  const log = () => readFileSync(logPath, "utf8");
  const stop = async () => {
    process.off("exit", kill);
    child.kill("SIGTERM");
    const impatience = setTimeout(kill, 2000);
    await exited;
    clearTimeout(impatience);
    rmSync(folder, { recursive: true, force: true });
  };
  for await (const line of createInterface(child.stdout as NodeJS.ReadableStream)) {
    return { facts: JSON.parse(line), process: child, folder, log, stop };
  }
  throw new Error(`sz-mcp ${words.join(" ")} did not start: ${log()}`);
}

/** The path of outside data, or undefined where it is absent and its tests are skipped. */
export function shared(name: string): string | undefined {
  const path = join(ROOT, "../shared", name);
  if (existsSync(path)) return path;
  if (process.env.CI === "true") throw new Error(`../shared/${name} is missing, and CI needs it`);
  return undefined;
}

// One `sz-mcp serve`, which can be killed at any moment and started again on the same store.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { TestContext } from "node:test";
import { BINARY } from "../../clients/support/gateway.ts";

/** Runs with changes that each member has. A month's, so that midnight does not renew it under a test. */
export const QUOTA = 8;

const SETTINGS = {
  // Never dialled. It keeps OAuth tokens valid when the port changes.
  SZMCP_PUBLIC_URL: "https://sz.example.com",
  SZMCP_LISTEN: "127.0.0.1:0",
  SZMCP_METRICS__LISTEN: "127.0.0.1:0",
  SZMCP_SIGN_UP: "open",
  SZMCP_CONTROLLERS__ALLOW: '["127.0.0.1/32"]',
  SZMCP_LOG__LEVEL: "warn",
  SZMCP_LIMITS__MONTHLY_CHANGE_RUNS: `${QUOTA}`,
  // The whole crowd has one address.
  SZMCP_LIMITS__SIGN_UPS_PER_ADDRESS: "1000000",
  SZMCP_LIMITS__SIGN_IN_FAILURES_PER_ADDRESS: "1000000",
  SZMCP_LIMITS__REGISTRATIONS_PER_HOUR: "1000000",
};

export class Replica {
  url = "";
  /** The end of what it has logged since it last started. */
  log = "";
  /** How long its last whole start took. */
  startMs = 0;
  #env: Record<string, string>;
  #child?: ChildProcess;
  #exited?: Promise<unknown>;

  constructor(t: TestContext, env: Record<string, string>) {
    this.#env = { ...SETTINGS, ...env };
    t.after(() => this.stop());
  }

  get pid(): number {
    return this.#child?.pid as number;
  }

  /** Whether it became ready before it ended. */
  async launch(): Promise<boolean> {
    const [began, child] = [performance.now(), spawn(BINARY, ["serve", "--json"], { env: this.#env })];
    [this.#child, this.#exited, this.log] = [child, once(child, "close"), ""];
    child.stderr.on("data", (text) => {
      this.log = (this.log + text).slice(-4000);
    });
    for await (const line of createInterface(child.stdout as Readable)) {
      [this.url, this.startMs] = [`http://${JSON.parse(line).listen}`, performance.now() - began];
      child.stdout.resume();
      return true;
    }
    await this.#exited;
    return false;
  }

  async start(): Promise<void> {
    if (!(await this.launch())) throw new Error(`the gateway did not start: ${this.log}`);
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#child?.kill(signal);
    await this.#exited;
  }

  async probe(path: "/healthz" | "/readyz"): Promise<number> {
    const response = await fetch(this.url + path, { signal: AbortSignal.timeout(10_000) });
    await response.text();
    return response.status;
  }
}

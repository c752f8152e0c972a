// The servers of a measurement. Those under test get core 0. The controller shares core 1 with this process.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { BINARY, type GatewayFacts, type SimulatorFacts, shared, start } from "../../clients/support/gateway.ts";
import { Connection, type Target } from "./load.ts";

export interface Options {
  /** How long one timed round lasts. */
  seconds: number;
  /** Only the rows whose names match. */
  only: RegExp;
  /** What the largest sizes are divided by. */
  shrink: number;
  soakMinutes: number;
}

export interface Running extends Target {
  name: string;
  pid: number;
}

export interface Controller extends SimulatorFacts {
  pid: number;
}

export interface Gateway extends Running {
  dataFolder: string;
  readyMs: number;
  metric(name: string): Promise<number>;
}

export interface GatewayOptions {
  users?: number;
  cores?: string;
  env?: Record<string, string>;
  /** More arguments for the seeder. */
  seed?: string[];
}

export const PEERS = ["workerd", "isolated-vm"] as const;

export const program = (name: string): string =>
  readFileSync(join(import.meta.dirname, `../programs/${name}.js`), "utf8");

export const ONE_CHANGE =
  'const { ok } = await call({ method: "PATCH", path: "/aps/00:00:5E:00:53:01", body: { description: "x" } }); if (!ok) throw 1';

export const MANY_CHANGES = {
  SZMCP_LIMITS__DAILY_CHANGE_RUNS: "1000000",
  SZMCP_LIMITS__MONTHLY_CHANGE_RUNS: "1000000",
};

export class Rig {
  #cleanups: (() => unknown)[] = [];

  /** Stops all that `measure` started. */
  static async use<T>(measure: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig();
    try {
      return await measure(rig);
    } finally {
      for (const cleanup of rig.#cleanups.reverse()) await cleanup();
    }
  }

  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** 10,000 APs and 10,000 clients unless told otherwise, at the real schemas' full width. */
  async controller(...words: string[]): Promise<Controller> {
    const spec = shared("smartzone/wsg-v13_1.json");
    if (!spec) throw new Error("the benchmark needs a controller's Swagger at ../shared/smartzone/wsg-v13_1.json");
    const server = await start<SimulatorFacts>(["simulator", "--spec", spec, "--max-sessions", "100000", ...words]);
    this.defer(server.stop);
    return { ...server.facts, pid: server.process.pid as number };
  }

  /** `serve` with default settings, but for the controller's address. Its tokens have no `secrets`, so masking is on. */
  async gateway(
    controller: Controller,
    { users = 1, cores = "0", seed = [], ...options }: GatewayOptions = {},
  ): Promise<Gateway> {
    const dataFolder = mkdtempSync(join(tmpdir(), "sz-mcp-bench-"));
    this.defer(() => rmSync(dataFolder, { recursive: true }));
    const env = { SZMCP_DATA_DIR: dataFolder, SZMCP_CONTROLLERS__ALLOW: '["127.0.0.1/32"]', ...options.env };
    const { url, username, password, pin } = controller;
    const words = Object.entries({ binary: BINARY, users, controller: url, username, password, pin });
    const seeding = [
      "-c",
      "0,1",
      process.env.SZMCP_SEEDER ?? "",
      ...words.map(([name, value]) => `--${name}=${value}`),
      ...seed,
    ];
    const seeded = await promisify(execFile)("taskset", seeding, {
      env: { ...env, PATH: process.env.PATH },
      maxBuffer: 1e8,
    });

    const started = performance.now();
    const server = await start<GatewayFacts>(["serve"], { env, prefix: ["taskset", "-c", cores] });
    const readyMs = performance.now() - started;
    this.defer(server.stop);
    const metric = async (name: string) => {
      const lines = (await (await fetch(server.facts.metrics_url)).text()).split("\n");
      return Number(lines.find((line) => line.startsWith(`szmcp_${name} `))?.split(" ")[1]);
    };
    const [tokens, pid] = [seeded.stdout.trim().split("\n"), server.process.pid as number];
    return { name: "sz-mcp", url: server.facts.url, tokens, pid, dataFolder, readyMs, metric };
  }

  async peer(name: (typeof PEERS)[number], controller: Controller): Promise<Running> {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address() as AddressInfo;
    await promisify(probe.close.bind(probe))();
    const words = [
      join(import.meta.dirname, "../peers/run"),
      name,
      `${port}`,
      new URL(controller.url).host,
      controller.certificate,
    ];
    const env = { ...process.env, SZ_USERNAME: controller.username, SZ_PASSWORD: controller.password };
    const child = spawn("taskset", ["-c", "0", ...words], { env, stdio: ["ignore", "ignore", "inherit"] });
    this.defer(() => child.kill("SIGKILL"));
    const url = `http://127.0.0.1:${port}`;
    // Its first start installs it, which can take minutes.
    while (child.exitCode === null) {
      const connection = await Connection.open(url).catch(() => sleep(100));
      if (connection) {
        connection.close();
        return { name, url, tokens: ["none"], pid: child.pid as number };
      }
    }
    throw new Error(`${name} did not start`);
  }

  async peers(controller: Controller): Promise<Running[]> {
    return Promise.all(PEERS.map((name) => this.peer(name, controller)));
  }
}

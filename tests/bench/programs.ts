// The same programs on sz-mcp and both peers, in alternating rounds.

import assert from "node:assert/strict";
import { runProgram, Timings, toolReply } from "./support/load.ts";
import { figure, row, table, verdict } from "./support/report.ts";
import { type Controller, type Options, program, Rig, type Running } from "./support/rig.ts";
import { cpuSeconds } from "./support/usage.ts";

const ROUNDS = 3;

const PROGRAMS: { name: string; connections: number; target?: number }[] = [
  { name: "trivial", connections: 4, target: 8 },
  { name: "one-call", connections: 4, target: 6 },
  { name: "fan-out", connections: 4, target: 3 },
  { name: "top-talkers", connections: 1, target: 2 },
  { name: "fleet-scan", connections: 1, target: 2 },
  { name: "join", connections: 1 },
  { name: "group-by-all", connections: 1 },
  { name: "strings", connections: 1 },
  { name: "report", connections: 1 },
  { name: "whole-rows", connections: 1 },
  { name: "arithmetic", connections: 1 },
];

export interface Contest {
  ours: Timings;
  peers: Timings[];
  fastest: Timings;
  ratio: number;
  /** The share of its core that the controller used while sz-mcp ran. */
  controllerLoad: number;
}

/** `servers` is a gateway, then its rivals. */
export async function contest(
  servers: Running[],
  controller: Controller,
  code: string,
  connections: number,
  seconds: number,
): Promise<Contest> {
  const timings = servers.map(() => new Timings());
  let controllerSeconds = 0;
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, server] of servers.entries()) {
      const before = cpuSeconds(controller.pid);
      const measured = await runProgram(server, code, { connections, seconds });
      // Round 0 warms up.
      if (round === 0) continue;
      timings[index]?.add(measured);
      if (index === 0) controllerSeconds += cpuSeconds(controller.pid) - before;
    }
  }
  const [ours, ...peers] = timings as [Timings, ...Timings[]];
  const fastest = peers.reduce((best, peer) => (peer.rate > best.rate ? peer : best));
  return { ours, peers, fastest, ratio: ours.rate / fastest.rate, controllerLoad: controllerSeconds / ours.seconds };
}

const latency = (timings: Timings) => `${figure(timings.percentile(0.5))} / ${figure(timings.percentile(0.99))}`;

export function programs({ seconds, only }: Options): Promise<void> {
  return Rig.use(async (rig) => {
    const controller = await rig.controller();
    const [gateway, peers] = [await rig.gateway(controller), await rig.peers(controller)];
    const rates = [gateway, ...peers].map(({ name }) => `${name}, runs/s`);
    const latencies = ["sz-mcp, median / p99 ms", "Faster peer, median / p99 ms"];
    table("Programs", "Program", ...rates, "Ratio", "Target", "Met", ...latencies, "Controller CPU");
    for (const { name, connections, target } of PROGRAMS.filter(({ name }) => only.test(name))) {
      const code = program(name);
      const { result } = await toolReply<{ result: unknown }>(gateway, { code });
      for (const peer of peers) assert.deepEqual(await toolReply(peer, { code }), result, `${peer.name} on ${name}`);
      const { ours, fastest, ratio, ...rest } = await contest(
        [gateway, ...peers],
        controller,
        code,
        connections,
        seconds,
      );
      row(
        name,
        ...[ours, ...rest.peers].map(({ rate }) => figure(rate)),
        `**${figure(ratio)}x**`,
        target ? `${target}x` : "",
        verdict(target ? ratio >= target : undefined),
        latency(ours),
        latency(fastest),
        `${Math.round(rest.controllerLoad * 100)}%`,
      );
    }
  });
}

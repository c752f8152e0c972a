// Greedy users and strangers beside a modest user, under a memory ceiling that is watched but that nothing enforces.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type GatewayFacts, type SimulatorFacts, start } from "../clients/support/gateway.ts";
import { scratch } from "../clients/support/tools.ts";
import { mebibytes, peakMebibytes } from "./support/ceiling.ts";
import { times } from "./support/chance.ts";
import { Member } from "./support/member.ts";
import { Replica } from "./support/replica.ts";

/** The chart's memory limit, in MiB, of which the pool gets three quarters. */
const CEILING = 2048;

interface Outcome {
  result?: unknown;
  run_id?: string;
  error?: { code: string };
}

async function gatewayWith(t: TestContext, users: number, latencyMs = 0) {
  const words = ["simulator", "--aps", "8", "--clients", "8", "--max-sessions=1000", `--latency-ms=${latencyMs}`];
  const simulator = await start<SimulatorFacts>(words);
  t.after(simulator.stop);
  const { url, username, password, pin } = simulator.facts;
  const pool = `${(CEILING * 3) / 4} MiB`;
  const gateway = new Replica(t, { SZMCP_DATA_DIR: join(scratch(), "data"), SZMCP_LIMITS__POOL_MEMORY: pool });
  await gateway.start();
  const enter = async (number: number) => {
    const member = new Member(gateway, number);
    await member.signUp();
    await member.saveController({ host: url, username, password, pins: [pin] });
    await member.makeToken();
    return member;
  };
  const modest = await enter(0);
  const greedy: Member[] = [];
  for (let number = 1; number <= users; number++) greedy.push(await enter(number));
  return { gateway, modest, greedy };
}

async function run(member: Member, code: string, background = false): Promise<Outcome> {
  const params = { name: "code_mode", arguments: { code, background } };
  const json = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
  type Reply = { result: { content: [{ text: string }] } };
  const reply = await member.json<Reply>("/mcp", 200, { token: member.token, json });
  return JSON.parse(reply.result.content[0].text);
}

/** Keeps the modest user running small programs, each of which must succeed, for as long as `load` lasts. */
async function beside<T>(modest: Member, load: Promise<T>): Promise<T> {
  let isOver = false;
  const work = async () => {
    for (; !isOver; await sleep(50)) assert.deepEqual((await run(modest, "return 6 * 7")).result, 42);
  };
  const ended = load.finally(() => {
    isOver = true;
  });
  return (await Promise.all([ended, work()]))[0];
}

const hoard = (mebibytes: number) => `
  const held = [];
  while (held.length < ${mebibytes}) held.push(new Uint8Array(1 << 20).fill(1));
  await sleep(2000);
  return held.length;`;

/** As many runs as one user can have: four ordinary ones, and two in the background. */
const allRuns = (member: Member, code: string) =>
  [false, false, false, false, true, true].map((background) => run(member, code, background));

const codes = (outcomes: Outcome[], besides: string[] = []) =>
  new Set(outcomes.map((outcome) => outcome.error?.code ?? "ok").filter((code) => !besides.includes(code)));

test("one user's six largest runs never get another's small run refused", async (t) => {
  const { modest, greedy } = await gatewayWith(t, 1);
  const outcomes = await beside(modest, Promise.all(greedy.flatMap((member) => allRuns(member, hoard(235)))));
  assert.ok(codes(outcomes).has("ok"));
});

test("runs that all grow at once, to many times the ceiling, stay under it", async (t) => {
  const { gateway, modest, greedy } = await gatewayWith(t, 30);
  for (let round = 0; round < times(1, 5); round++) {
    let outcomes: Outcome[] = [];
    const peak = await peakMebibytes(gateway.pid, async () => {
      // They wait for each other, so that all are admitted while they are small.
      const code = `await sleep(${Date.now() + 2000} - Date.now()); ${hoard(235)}`;
      outcomes = await beside(modest, Promise.all(greedy.flatMap((member) => allRuns(member, code))));
    });
    t.diagnostic(`${outcomes.length} runs, peak ${peak} MiB of ${CEILING}`);
    assert.ok(peak > CEILING / 2 && peak < CEILING, `the peak was ${peak} MiB`);
    assert.deepEqual(codes(outcomes, ["busy", "wallclock_exceeded"]), new Set(["ok", "memory_exceeded"]));
  }
});

const SWELLING = {
  "nine queries of 7 MiB of text": `
    const body = { fullTextSearch: { type: "AND", value: "x".repeat(7 << 20) } };
    await Promise.all(Array.from({ length: 9 }, () => call({ method: "POST", path: "/query/ap", body })));`,
  "nine queries of 7 MiB of numbers": `
    const body = '{"filters": [' + "0,".repeat(3.5 * 2 ** 20) + "0]}";
    await Promise.all(Array.from({ length: 9 }, () => call({ method: "POST", path: "/query/ap", body })));`,
  "forty queries of 120 KiB of lists": `
    const body = '{"filters": [' + "[0],".repeat(30_000) + "0]}";
    await Promise.all(Array.from({ length: 40 }, () => call({ method: "POST", path: "/query/ap", body })));`,
  "a table whose last row is far wider than the others": `
    const wide = Object.fromEntries(Array.from({ length: 16_000 }, (_, column) => [column, 0]));
    await emit(Array(100_000).fill(0));
    await emit([wide]);`,
};

test("what a run makes the gateway hold counts against that run", async (t) => {
  const { gateway, modest, greedy } = await gatewayWith(t, 1, 300);
  for (const [name, code] of Object.entries(SWELLING)) {
    await t.test(name, async (t) => {
      await gateway.stop("SIGTERM");
      await gateway.start();
      const before = mebibytes(gateway.pid);
      let outcomes: Outcome[] = [];
      const peak = await peakMebibytes(gateway.pid, async () => {
        outcomes = await beside(modest, Promise.all(greedy.map((member) => run(member, code))));
      });
      t.diagnostic(`grew by ${peak - before} MiB: ${JSON.stringify(outcomes).slice(0, 300)}`);
      assert.deepEqual(codes(outcomes, ["ok", "memory_exceeded", "wallclock_exceeded"]), new Set());
      // A run's 256 MiB, what its worker needs besides, and what the allocator keeps.
      assert.ok(peak - before < 256 + 96, `it grew by ${peak - before} MiB`);
    });
  }
});

test("many reads of one long audit record at once take little memory, from a program or from the API", async (t) => {
  const { gateway, modest, greedy } = await gatewayWith(t, 1);
  const reader = greedy[0] as Member;
  const change = `{ method: "PATCH", path: "/aps/00:00:5E:00:53:01", body: { list: Array(14000).fill(0) } }`;
  const { run_id } = await run(reader, `for (let n = 0; n < 50; n++) await call(${change})`);
  const read = `activity({ run_id: "${run_id}" }).then((page) => page.results.length)`;
  const loads = {
    program: async () => {
      const { result } = await run(reader, `await Promise.all(Array.from({ length: 16 }, () => ${read}))`);
      assert.deepEqual(result, Array(16).fill(50));
    },
    API: async () => {
      const get = () => reader.send(`/api/v1/audit/${run_id}`, 200, { token: reader.token });
      await Promise.all(Array.from({ length: 16 }, get));
    },
  };
  for (const [name, load] of Object.entries(loads)) {
    const before = mebibytes(gateway.pid);
    const peak = await peakMebibytes(gateway.pid, () => beside(modest, load()));
    t.diagnostic(`${name}: grew by ${peak - before} MiB`);
    assert.ok(peak - before < 100, `it grew by ${peak - before} MiB`);
  }
});

test("300 unfinished bodies of 3 MiB take little memory, from a stranger or from a user", async (t) => {
  const { gateway, modest, greedy } = await gatewayWith(t, 1);
  const most = Buffer.alloc((3 << 20) - 2000, "x");
  const heads = [
    "POST /sign-in HTTP/1.1",
    `POST /api/v1/exports HTTP/1.1\r\nAuthorization: Bearer ${greedy[0]?.token}`,
  ];
  for (const head of heads) {
    const before = mebibytes(gateway.pid);
    const sockets = Array.from({ length: 300 }, () => {
      const socket = connect(Number(new URL(gateway.url).port), "127.0.0.1").on("error", () => {});
      socket.write(`${head}\r\nHost: localhost\r\nContent-Length: ${most.length + 1000}\r\n\r\n`);
      socket.write(most);
      return socket;
    });
    const peak = await peakMebibytes(gateway.pid, () => beside(modest, sleep(2000)));
    await modest.signIn();
    for (const socket of sockets) socket.destroy();
    t.diagnostic(`${head.split(" ")[1]}: grew by ${peak - before} MiB`);
    assert.ok(peak - before < 200, `it grew by ${peak - before} MiB`);
  }
});

/** Shows the process other files in place of two in /proc. The mounts are its own, and no real cgroup is touched. */
const inMadeUpCgroup = (folder: string) => [
  ...["unshare", "--map-root-user", "--mount", "sh", "-c"],
  'mount --bind "$0/cgroup" /proc/$$/cgroup && mount --bind "$0/mountinfo" /proc/$$/mountinfo && exec "$@"',
  folder,
];

test("the pool is sized from the lowest limit of the process's own cgroup and those above it", async (t) => {
  const folder = scratch();
  writeFileSync(join(folder, "cgroup"), "0::/system.slice/sz-mcp.service\n");
  writeFileSync(join(folder, "mountinfo"), `30 20 0:26 / ${folder}/root rw - cgroup2 cgroup2 rw\n`);
  const [command = "", ...prefix] = inMadeUpCgroup(folder);
  if (spawnSync(command, [...prefix, "true"]).status !== 0) return t.skip("this system does not let unshare mount");
  const limit = (path: string, most: string) => {
    mkdirSync(join(folder, path), { recursive: true });
    const files = {
      "memory.max": most,
      "memory.current": "0",
      "memory.stat": "anon 0",
      "cgroup.controllers": "memory",
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, path, name), `${content}\n`);
  };
  const limited = `${400 << 20}`;
  for (const [slice, service] of [
    ["max", limited],
    [limited, "max"],
  ] as const) {
    limit("root", "max");
    limit("root/system.slice", slice);
    limit("root/system.slice/sz-mcp.service", service);
    const env = { SZMCP_DATA_DIR: join(scratch(), "data"), SZMCP_METRICS__LISTEN: "127.0.0.1:0" };
    const gateway = await start<GatewayFacts>(["serve"], { env, prefix: inMadeUpCgroup(folder) });
    t.after(gateway.stop);
    const metrics = await (await fetch(gateway.facts.metrics_url)).text();
    assert.equal(/^szmcp_pool_budget_bytes (\d+)/m.exec(metrics)?.[1], `${300 << 20}`);
  }
});

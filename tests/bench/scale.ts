// Many users, large clusters and overload. Memory is that of the gateway and all its workers.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { contest } from "./programs.ts";
import { mustSucceed, runProgram, succeeded, Timings, toolReply } from "./support/load.ts";
import { type Case, figure } from "./support/report.ts";
import { type Gateway, program, Rig } from "./support/rig.ts";
import { megabytes, peakMegabytes } from "./support/usage.ts";

/** Freed memory goes back to the system after a few seconds. */
const SETTLE_MS = 7000;

const SEARCH = 'return (await search_endpoints({ query: "reboot an access point" })).count';

const COUNT_ROWS = `
  const totals = { rows: 0, bySsid: {}, byStatus: {} };
  const count = (tally, key) => (rows) => {
    totals.rows += rows.length;
    for (const row of rows) tally[row[key]] = (tally[row[key]] ?? 0) + 1;
  };
  await paginate({ method: "POST", path: "/query/ap" }, { onPage: count(totals.byStatus, "status") });
  await paginate({ method: "POST", path: "/query/client" }, { onPage: count(totals.bySsid, "ssid") });
  return totals.rows;`;

/** Users and workers leave after their default idle times. */
async function untilIdle(gateway: Gateway): Promise<void> {
  while ((await gateway.metric("active_users")) > 0) await sleep(1000);
  await sleep(SETTLE_MS);
}

const someUsers = (gateway: Gateway, from: number, to: number) => ({
  ...gateway,
  tokens: gateway.tokens.slice(from, to),
});

export const SCALE: Case[] = [
  {
    name: "Idle, one catalog loaded",
    target: "under 40 MB; ready within 200 ms",
    measure: () =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller());
        await toolReply(gateway, { code: SEARCH });
        await sleep(SETTLE_MS);
        const used = megabytes(gateway.pid);
        return [`${figure(used)} MB; ready in ${figure(gateway.readyMs)} ms`, used < 40 && gateway.readyMs < 200];
      }),
  },
  {
    name: "fleet-scan, 4 at once",
    target: "peak at most half of workerd's",
    measure: ({ seconds }) =>
      Rig.use(async (rig) => {
        const controller = await rig.controller();
        const peaks = [];
        for (const server of [await rig.gateway(controller), await rig.peer("workerd", controller)]) {
          peaks.push(
            await peakMegabytes(
              server.pid,
              runProgram(server, program("fleet-scan"), { connections: 4, seconds: 3 * seconds }),
            ),
          );
        }
        const [ours = 0, theirs = 0] = peaks;
        return [`${figure(ours)} MB; workerd ${figure(theirs)} MB`, ours <= theirs / 2];
      }),
  },
  {
    name: "30,000 APs and 450,000 clients, aggregated page by page",
    target: "within the default limits; linear in rows",
    measure: async () => {
      const aggregate = (aps: number, clients: number) =>
        Rig.use(async (rig) => {
          const gateway = await rig.gateway(await rig.controller("--aps", `${aps}`, "--clients", `${clients}`));
          const started = performance.now();
          const reply = toolReply<{ result: number }>(gateway, { code: COUNT_ROWS });
          const peak = await peakMegabytes(gateway.pid, reply);
          assert.equal((await reply).result, aps + clients);
          return { seconds: (performance.now() - started) / 1000, peak };
        });
      const [tenth, whole] = [await aggregate(3000, 45_000), await aggregate(30_000, 450_000)];
      const growth = whole.seconds / tenth.seconds;
      return [
        `${figure(whole.seconds)} s and ${figure(whole.peak)} MB; ${figure(growth)}x the time of a tenth`,
        growth < 12,
      ];
    },
  },
  {
    name: "1,000 users taking turns on one-call",
    target: "2x the faster peer",
    measure: ({ seconds }) =>
      Rig.use(async (rig) => {
        const [controller, code] = [await rig.controller(), program("one-call")];
        const gateway = await rig.gateway(controller, { users: 1000 });
        await runProgram(gateway, code, { connections: 4, count: 1000 });
        const counts = () =>
          Promise.all([gateway.metric("workers_started_total"), gateway.metric('runs_total{outcome="ok"}')]);
        const [workersBefore, runsBefore] = await counts();
        const { ours, ratio } = await contest(
          [gateway, ...(await rig.peers(controller))],
          controller,
          code,
          4,
          seconds,
        );
        const [workers, runs] = await counts();
        const fresh = Math.round((100 * (workers - workersBefore)) / (runs - runsBefore));
        return [`${figure(ours.rate)} runs/s, ${figure(ratio)}x; ${fresh}% on a new worker`, ratio >= 2];
      }),
  },
  {
    name: "10,000 users who have each run once",
    target: "under 250 MB once idle; one parsed catalog per document",
    measure: () =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller(), { users: 10_000 });
        const code = `await call({ path: "/rkszones" }); ${SEARCH}`;
        const peak = await peakMegabytes(
          gateway.pid,
          runProgram(gateway, code, { connections: 4, count: 10_000 }),
          1000,
        );
        await untilIdle(gateway);
        const [used, catalogs] = [megabytes(gateway.pid), await gateway.metric("catalogs")];
        return [
          `${figure(used)} MB idle, ${figure(peak)} MB peak; ${catalogs} parsed for 2 documents`,
          used < 250 && catalogs === 2,
        ];
      }),
  },
  {
    name: "500 runs of 125 users, waiting on a controller that takes 3 s",
    target: "all finish, in under 1.5 GB",
    measure: () =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller("--latency-ms", "3000"), { users: 125 });
        const runs = runProgram(gateway, program("one-call"), { connections: 500, count: 500 });
        const peak = await peakMegabytes(gateway.pid, runs, 500);
        return [`all finished in ${figure((await runs).seconds)} s; ${figure(peak)} MB`, peak < 1500];
      }),
  },
  {
    name: "Two users spin the CPU with 4 runs each, on two cores",
    target: "a third user's trivial run keeps p99 under 25 ms",
    measure: () =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller(), { users: 3, cores: "0,1" });
        const spin = "for (const end = Date.now() + 4000; Date.now() < end; );";
        const spinning = [0, 1].map((user) =>
          runProgram(someUsers(gateway, user, user + 1), spin, { connections: 4, seconds: 10 }),
        );
        // Paced, so that the moments at which spinning runs start weigh as much as any other.
        const third = new Timings();
        for (const end = performance.now() + 10_000; performance.now() < end; await sleep(10)) {
          third.add(await runProgram(someUsers(gateway, 2, 3), program("trivial"), { connections: 1, count: 1 }));
        }
        await Promise.all(spinning);
        return [
          `median ${figure(third.percentile(0.5))} ms, p99 ${figure(third.percentile(0.99))} ms`,
          third.percentile(0.99) < 25,
        ];
      }),
  },
  {
    name: "Ten times the runs that it can hold",
    target: "quick `busy` refusals, bounded memory, full recovery",
    measure: ({ seconds }) =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller(), { users: 4 });
        const rate = async () => (await runProgram(gateway, program("one-call"), { connections: 4, seconds })).rate;
        await rate();
        const [before, refusals] = [await rate(), new Timings()];
        const check = (response: string, milliseconds: number) => {
          if (!succeeded(response) && response.includes("busy")) refusals.milliseconds.push(milliseconds);
          else mustSucceed(response);
        };
        // Each user has room for 4 runs and 32 waiting.
        const flood = runProgram(gateway, program("top-talkers"), { connections: 4 * 36 * 10, seconds: 10, check });
        const peak = await peakMegabytes(gateway.pid, flood, 250);
        const [recovered, refusalMs] = [(await rate()) / before, refusals.percentile(0.5)];
        const refused = `${figure(refusals.milliseconds.length)} refusals, median ${figure(refusalMs)} ms`;
        return [
          `${refused}; ${figure(peak)} MB; then ${Math.round(100 * recovered)}% of its former rate`,
          refusalMs < 1000 && peak < 1000 && recovered > 0.9,
        ];
      }),
  },
];

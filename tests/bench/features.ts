// Single features, each timed through the door that users call.

import assert from "node:assert/strict";
import { runProgram, toolReply } from "./support/load.ts";
import { type Case, figure } from "./support/report.ts";
import { type GatewayOptions, MANY_CHANGES, ONE_CHANGE, Rig } from "./support/rig.ts";

/** One run at a time. */
function timed(name: string, code: string, options: GatewayOptions & { underMs?: number } = {}): Case {
  const { underMs } = options;
  return {
    name,
    target: underMs ? `under ${underMs} ms` : "",
    measure: ({ seconds }) =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller(), options);
        await runProgram(gateway, code, { connections: 1, count: 20 });
        const timings = await runProgram(gateway, code, { connections: 1, seconds });
        const [median, p99] = [timings.percentile(0.5), timings.percentile(0.99)];
        return [`median ${figure(median)} ms, p99 ${figure(p99)} ms a run`, underMs ? median < underMs : undefined];
      }),
  };
}

function longTypeScript(): string {
  const part = (n: number) =>
    `interface Row${n} { name: string; count?: number }\n` +
    `function total${n}<T extends Row${n}>(rows: T[]): number { return rows.reduce((sum: number, row) => sum + (row.count ?? 0), 0); }\n` +
    `sum += total${n}([{ name: "a", count: ${n} } as Row${n}]);\n`;
  let code = "let sum: number = 0;\n";
  for (let n = 0; code.length + part(n).length < 19_980; n++) code += part(n);
  return `${code}return sum;`.padEnd(20_000);
}

const PLAIN_LOOP = `
  const macs = [];
  for (let page = 1, more = true; more; page++) {
    const { body } = await call({ method: "POST", path: "/query/client", body: { page, limit: 1000, attributes: ["clientMac"] } });
    macs.push(...body.list);
    more = body.hasMore;
  }
  return macs.length;`;

const PAGINATE =
  'return (await paginate({ method: "POST", path: "/query/client" }, { fields: ["clientMac"] })).list.length';

export const FEATURES: Case[] = [
  timed("Search", 'return search_endpoints({ query: "how do I change the radius shared secret for a zone?" })', {
    underMs: 1,
  }),
  timed(
    "Details as TypeScript, `POST /query/client`",
    'return get_endpoint_details({ method: "POST", path: "/query/client", format: "typescript" })',
  ),
  timed(
    "Details as JSON, `POST /query/client`",
    'return get_endpoint_details({ method: "POST", path: "/query/client" })',
  ),
  timed("A TypeScript program of 20,000 characters", longTypeScript()),
  timed("A run with one change", ONE_CHANGE, { env: MANY_CHANGES }),
  {
    name: "`paginate` over 30 pages of 200 ms",
    target: "4x a plain loop",
    measure: () =>
      Rig.use(async (rig) => {
        const gateway = await rig.gateway(await rig.controller("--clients", "30000", "--latency-ms", "200"));
        await toolReply(gateway, { code: 'await call({ path: "/rkszones" })' });
        const seconds = [];
        for (const code of [PLAIN_LOOP, PAGINATE]) {
          const started = performance.now();
          assert.equal((await toolReply<{ result: number }>(gateway, { code })).result, 30_000);
          seconds.push((performance.now() - started) / 1000);
        }
        const [loop = 0, paged = 0] = seconds;
        return [`${figure(paged)} s against ${figure(loop)} s, ${figure(loop / paged)}x`, loop / paged >= 4];
      }),
  },
];

// What happens as the store, the audit log and an export grow.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { drive, httpRequest, runProgram, Timings, toolReply } from "./support/load.ts";
import { mustBeOk, signIn } from "./support/pages.ts";
import { figure, row, runCases, table, verdict } from "./support/report.ts";
import { type Gateway, MANY_CHANGES, ONE_CHANGE, type Options, Rig } from "./support/rig.ts";
import { peakMegabytes } from "./support/usage.ts";

/** The most that a median may grow and still be called flat. */
const FLAT = 1.5;

const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
const PAGES = ["/", "/controller", "/connect", "/activity", "/workspace", "/operator", "/operator/users?search=user5@"];

const bearer = (token = "") => ({ authorization: `Bearer ${token}`, "content-type": "application/json" });
const pings = (url: string, tokens: string[]) =>
  tokens.map((token) => httpRequest(`${url}/mcp`, "POST", bearer(token), PING));

export function accounts({ seconds, shrink, only }: Options): Promise<void> {
  return Rig.use(async (rig) => {
    const [controller, sizes] = [await rig.controller(), [10, 100_000 / shrink]];
    const sides: { url: string; requests: Map<string, Buffer[]> }[] = [];
    for (const users of sizes) {
      const gateway = await rig.gateway(controller, { users });
      const [{ url, tokens }, page] = [gateway, await signIn(gateway, controller)];
      const requests = new Map([
        ["A token check, one token", pings(url, tokens.slice(0, 1))],
        // Sorted tokens are in no order of their accounts.
        ["A token check, every account in turn", pings(url, tokens.toSorted())],
        ...PAGES.map((path) => [`\`${path}\``, page(path)] as const),
      ]);
      sides.push({ url, requests });
    }
    table("Accounts", "Request", ...sizes.map((size) => `${figure(size)}, median ms`), "Growth", `Under ${FLAT}x`);
    for (const name of [...(sides[0]?.requests.keys() ?? [])].filter((name) => only.test(name))) {
      const timings = sides.map(() => new Timings());
      for (let round = 0; round < 3; round++) {
        for (const [index, { url, requests }] of sides.entries()) {
          const all = requests.get(name) ?? [];
          const measured = await drive(url, all, { connections: 1, seconds: seconds / 10, check: mustBeOk });
          // The next round goes on where this one stopped, so that it does not meet what this one left in a cache.
          const sent = measured.milliseconds.length % all.length;
          requests.set(name, all.slice(sent).concat(all.slice(0, sent)));
          timings[index]?.add(measured);
        }
      }
      const [few = 0, many = 0] = timings.map((each) => each.percentile(0.5));
      row(name, figure(few), figure(many), `${figure(many / few)}x`, verdict(many / few < FLAT));
    }
  });
}

const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

const FILTERS = {
  "The first page": "",
  "The last day": "since=24h",
  "One day, four weeks ago": `since=${daysAgo(28)}&until=${daysAgo(28)}`,
  "Runs with changes": "changes=true",
  "Failed runs, one in a thousand": "outcome=failed",
  "An outcome that no run has": "outcome=unknown",
  "Account events": "kind=event",
  "Text, among changes": "changes=true&q=00:53:01",
  "Text that no record has": "q=nothing",
};

export function activity({ seconds, shrink, only }: Options): Promise<void> {
  return Rig.use(async (rig) => {
    const [controller, runs] = [await rig.controller(), 1_000_000 / shrink];
    // The default sizes would trim the log.
    const room = { SZMCP_LIMITS__AUDIT_READS_PER_USER: "4 GiB", SZMCP_LIMITS__AUDIT_READS_SIZE: "4 GiB" };
    const gateway = await rig.gateway(controller, { seed: [`--runs=${runs}`], env: { ...room, ...MANY_CHANGES } });
    await runProgram(gateway, ONE_CHANGE, { connections: 4, count: 200 });
    const page = await signIn(gateway, controller);
    table(`The Activity page over ${figure(runs)} runs`, "Filter", "Rows", "First, ms", "Median, ms");
    for (const [name, query] of Object.entries(FILTERS).filter(([name]) => only.test(name))) {
      let shown = "";
      const check = (response: string) => {
        mustBeOk(response);
        const rows = new Set(response.match(/href="\/activity\/\w+"/g)).size;
        shown = response.includes("taking long") ? `${rows}, stopped at the time limit` : `${rows}`;
      };
      const timings = await drive(gateway.url, page(`/activity?${query}`), {
        connections: 1,
        seconds: seconds / 4,
        check,
      });
      row(name, shown, figure(timings.milliseconds[0] ?? 0), figure(timings.percentile(0.5)));
    }
  });
}

interface Execution {
  status: string;
  rows: number;
  file: { size: number };
}

async function exportClients({ url, tokens }: Gateway): Promise<Execution> {
  const api = async (method: string, path: string, body?: object) => {
    const request = { method, headers: bearer(tokens[0]), body: JSON.stringify(body) };
    const response = await fetch(`${url}/api/v1/exports${path}`, request);
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  };
  await api("POST", "", { name: "clients", template: "clients" });
  await api("POST", "/clients/execute");
  for (;;) {
    const [execution] = ((await api("GET", "/clients")) as { history: [Execution] }).history;
    if (execution.status !== "running") return execution;
    await sleep(10);
  }
}

function timeExport(clients: number) {
  return Rig.use(async (rig) => {
    const gateway = await rig.gateway(await rig.controller("--clients", `${clients}`));
    await toolReply(gateway, { code: 'await call({ path: "/rkszones" })' });
    const started = performance.now();
    const exported = exportClients(gateway).then((execution) => ({ execution, ms: performance.now() - started }));
    const [peak, { execution, ms }] = [await peakMegabytes(gateway.pid, exported), await exported];
    assert.deepEqual([execution.status, execution.rows], ["done", clients], JSON.stringify(execution));
    const file = `${figure(execution.file.size / 1e6)} MB of CSV`;
    return { ms, peak, text: `${figure(clients)}: ${figure(ms / 1000)} s, ${file}, ${figure(peak)} MB of memory` };
  });
}

export function exports(options: Options): Promise<void> {
  const measure = async ({ shrink }: Options): Promise<[string, boolean]> => {
    const [tenth, whole] = [await timeExport(45_000 / shrink), await timeExport(450_000 / shrink)];
    const growth = whole.ms / tenth.ms;
    return [`${tenth.text}; ${whole.text}; ${figure(growth)}x the time`, growth < 12 && whole.peak * 1e6 < 256 << 20];
  };
  const target = "linear in rows; within a run's 256 MiB";
  return runCases("Exports", [{ name: "Exporting ten columns of each client", target, measure }], options);
}

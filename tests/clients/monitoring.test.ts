// The alert rules and the Grafana dashboard, against real Prometheus scraping the real gateway.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHART } from "./support/cluster.ts";
import { BINARY, type DemoFacts, ROOT, start } from "./support/gateway.ts";
import { daemon, eventually, freePort, needs, run, scratch } from "./support/tools.ts";

const RULES = join(CHART, "monitoring/alerts.yaml");
const RULE_CASES = join(import.meta.dirname, "alerts.test.yaml");
const rules = readFileSync(RULES, "utf8");
const dashboard = readFileSync(join(CHART, "monitoring/dashboard.json"), "utf8");
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, first = ""]) => first);

test("promtool accepts the rules, and each fires when it should and only then", needs("promtool"), () => {
  run("promtool", ["check", "rules", RULES]);
  run("promtool", ["test", "rules", RULE_CASES]);
  const cases = readFileSync(RULE_CASES, "utf8");
  for (const alert of matches(rules, /alert: (\w+)/g)) assert.ok(cases.includes(`alertname="${alert}"`), alert);
});

test("Prometheus finds all that the rules, the dashboard and the manual name", needs("prometheus"), async (t) => {
  const demo = await start<DemoFacts>(["demo", "--aps", "20", "--clients", "20"]);
  t.after(demo.stop);
  const env = { SZMCP_URL: demo.facts.url, SZMCP_TOKEN: demo.facts.token };
  run(BINARY, ["run", "-"], { env, input: `await call({ path: "/rkszones" })` });

  const [folder, address] = [scratch(), `127.0.0.1:${await freePort()}`];
  const job = { job_name: "sz-mcp", static_configs: [{ targets: [new URL(demo.facts.metrics_url).host] }] };
  const config = { global: { scrape_interval: "1s" }, rule_files: [RULES], scrape_configs: [job] };
  writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  const prometheus = daemon("prometheus", [
    `--config.file=${folder}/config.yaml`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=${address}`,
  ]);
  t.after(prometheus.stop);
  const query = async (expression: string): Promise<{ value: [number, string] }[]> => {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query: expression })}`);
    assert.equal(response.status, 200, expression);
    return (await response.json()).data.result;
  };
  await eventually(
    async () => assert.equal((await query("rate(szmcp_runs_total[1m])")).length > 0, true),
    prometheus.log,
  );
  assert.equal((await query('szmcp_runs_total{outcome="ok"}'))[0]?.value[1], "1");

  for (const name of new Set(matches(rules + dashboard, /(szmcp_\w+)/g))) {
    assert.notDeepEqual(await query(name), [], name);
  }
  // A server error is the one series that a healthy gateway lacks.
  for (const selector of matches(rules, /(szmcp_\w+\{.*?\})/g).filter((selector) => !selector.includes("5xx"))) {
    assert.notDeepEqual(await query(selector), [], selector);
  }
  const panels: { targets: { expr: string }[] }[] = JSON.parse(dashboard).panels;
  for (const { expr } of panels.flatMap((panel) => panel.targets)) {
    const filled = expr.replaceAll("$__rate_interval", "1m").replace(/\$\w+/g, ".*").replace(/ > 0$/, "");
    assert.notDeepEqual(await query(filled), [], filled);
  }

  const served = matches(await (await fetch(demo.facts.metrics_url)).text(), /^# TYPE szmcp_(\w+)/gm);
  const manual = readFileSync(join(ROOT, "docs/operations/hosting.md"), "utf8");
  const table = manual.slice(manual.indexOf("| Metric |"), manual.indexOf("## Alerts"));
  const documented = matches(table, /^\| (`.*?) \|/gm).flatMap((cell) => matches(cell, /`(\w+?)(?:_total)?`/g));
  assert.deepEqual(documented.sort(), served.sort());
});

// The operator's page in Chromium, while the gateway is under load.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { type DemoFacts, start } from "./support/gateway.ts";
import { eventually, needs, run } from "./support/tools.ts";

const PROGRAMS = [
  `return (await call({ path: "/rkszones/none" })).status + "private-result"`,
  `await sleep(20); return "private-result"`,
  `throw new Error("private-error")`,
];

async function runProgram({ mcp_url, token }: DemoFacts, code: string): Promise<void> {
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "code_mode", arguments: { code } } };
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(mcp_url, { method: "POST", headers, body: JSON.stringify(call) });
  assert.match(await response.text(), /private-/);
}

test("the operator's page follows a load exactly, by itself, and says when it cannot", needs("chromium"), async (t) => {
  const demo = await start<DemoFacts>(["demo", "--aps", "20", "--clients", "20"]);
  t.after(demo.stop);
  const browser = await chromium.launch({ executablePath: run("which", ["chromium"]).trim() });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(demo.facts.url) || faults.push(request.url()));

  await page.goto(`${demo.facts.url}/operator?range=5m`);
  await page.getByLabel("Email").fill(demo.facts.email);
  await page.getByLabel("Password").fill(demo.facts.password);
  await page.getByRole("button", { name: "Sign in" }).click();
  const runs = page.getByRole("figure", { name: "Runs", exact: true });
  const legend = async () =>
    (await runs.locator(".legend b").allTextContents()).map((text) => Number(text.replaceAll(",", "")));
  const textOf = (name: string) => page.getByLabel(name, { exact: true }).innerText();
  await runs.waitFor();
  await page.waitForLoadState();
  assert.deepEqual(await legend(), [0, 0, 0]);
  page.on("load", () => faults.push("the page was loaded again"));

  // Twice the runs that one user may have at once, so that some wait.
  let [rounds, loading] = [0, true];
  const load = Array.from({ length: 8 }, async () => {
    for (; loading; rounds++) for (const code of PROGRAMS) await runProgram(demo.facts, code);
  });
  try {
    await eventually(async () => assert.ok((await legend()).every((count) => count > 0)));
    // The queue is looked at once a second, and may be empty just then.
    await eventually(async () => assert.match(await textOf("Queue"), /Waiting [1-4]/));
  } finally {
    loading = false;
    await Promise.all(load);
  }
  await eventually(async () => assert.deepEqual(await legend(), [rounds, rounds, rounds]));
  t.diagnostic(`${3 * rounds} runs`);

  assert.match(await textOf("Errors by cause"), /runtime_error/);
  assert.match(await textOf("Limits reached"), /runs_per_user/);
  assert.match(await textOf("Logons"), /Succeeded 1\b/);
  assert.ok((await textOf("Heaviest users")).includes(demo.facts.email));
  for (const chart of await page.getByRole("figure").all()) {
    const drawn = await chart.locator("path:not(.grid):not([d=''])").count();
    assert.ok(drawn > 0, `${await chart.getAttribute("aria-label")} is empty`);
  }
  const html = await page.content();
  for (const secret of ["private-", demo.facts.token, demo.facts.password]) assert.ok(!html.includes(secret));

  // Five minutes ago, the gateway had not started.
  // A refresh can replace the chart between the two steps.
  await eventually(async () => {
    await runs.locator("svg").hover({ position: { x: 1, y: 20 } });
    assert.match(await runs.innerText(), /295 sec\. ago[\s\S]*Succeeded –/);
  });
  // New figures arrive while the pointer rests there, and are read at the same place.
  await runProgram(demo.facts, PROGRAMS[1] ?? "");
  const total = page.locator(".tiles b").first();
  await eventually(async () => assert.equal((await total.innerText()).replaceAll(",", ""), `${3 * rounds + 1}`));
  assert.match(await runs.innerText(), /295 sec\. ago/);
  await page.mouse.move(0, 0);
  assert.deepEqual(
    (await legend()).sort((a, b) => a - b),
    [rounds, rounds, rounds + 1],
  );

  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 360);
  assert.deepEqual(faults, []);

  await demo.stop();
  await page.getByText("stopped updating").waitFor();
});

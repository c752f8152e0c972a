// From nothing to a connected client, in Chromium: the official clients and the conformance suite against `serve`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, type TestContext, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { chromium, type Page } from "playwright-core";
import { type GatewayFacts, ROOT, type SimulatorFacts, start } from "./support/gateway.ts";
import { listen, overlappingRefreshes, Provider } from "./support/oauth.ts";
import { freePort, run } from "./support/tools.ts";

const PYTHON = process.env.SZMCP_PYTHON ?? join(ROOT, "target/tools/venv/bin/python");
const COUNT_APS = `return (await call({ method: "POST", path: "/query/ap", body: { page: 1, limit: 1 } })).body.totalCount`;
const HOSTILE = `<img src=x onerror="document.title='run'">Claude`;
const APS = 30;
const options = { timeout: 120_000 };

const simulator = await start<SimulatorFacts>(["simulator", "--aps", `${APS}`, "--clients", "10"]);
const env = { SZMCP_SIGN_UP: "open", SZMCP_CONTROLLERS__ALLOW: '["127.0.0.1/32"]' };
const gateway = await start<GatewayFacts>(["serve"], { env });
const browser = await chromium.launch({ executablePath: run("which", ["chromium"]).trim() });

// A client's callback hops on to another origin, as Claude's does. A form-action policy would stop the browser there.
const landing = await listen((_, response) => response.end("You can close this tab."));
const callback = await listen((request, response) => {
  const status = request.method === "GET" ? 302 : 405;
  response.writeHead(status, { location: `http://127.0.0.1:${landing.port}${request.url}` }).end();
});
after(async () => {
  landing.close();
  callback.close();
  await Promise.all([browser.close(), gateway.stop(), simulator.stop()]);
});

let accounts = 0;

/** A stranger follows a client's link: signs up, adds and pins the simulator, and is back at consent to approve. */
async function onboard(t: TestContext, link: string, name: string): Promise<Page> {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(link);
  await page.getByRole("link", { name: "Create an account" }).click();
  await page.getByLabel("Email").fill(`admin${++accounts}@example.com`);
  await page.getByLabel("Password").fill("correct horse battery staple");
  await page.getByRole("button", { name: /^Create/ }).click();

  await page.getByRole("link", { name: "Add your controller" }).click();
  await page.getByLabel("Address").fill(simulator.facts.url);
  await page.getByLabel("Username").fill(simulator.facts.username);
  await page.getByLabel("Password").fill(simulator.facts.password);
  await page.getByRole("button", { name: "Save and test" }).click();
  const fingerprint = await page.locator(".approval .fingerprint").innerText();
  assert.equal(fingerprint.replace(/[:\s]/g, "").toLowerCase(), simulator.facts.pin);
  await page.getByRole("button", { name: "Approve and test" }).click();

  await page.waitForURL(/\/oauth\/authorize/);
  assert.equal(await page.getByRole("heading").innerText(), `Let ${name} use your controller?`);
  assert.ok(await page.getByRole("radio", { name: /^Read/ }).isChecked());
  await page.getByRole("button", { name: "Approve" }).click();
  await page.waitForURL((url) => url.origin !== gateway.facts.url);
  return page;
}

const url = new URL(gateway.facts.mcp_url);
const identity = { name: "test", version: "1" };
type Wiring = { authProvider: Provider; fetch: typeof fetch };

const clients = {
  "client 2": (wiring: Wiring) => {
    const client = new Client(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    const transport = new StreamableHTTPClientTransport(url, wiring);
    const finish = (answer: URLSearchParams) => transport.finishAuth(answer);
    return { client, connect: () => client.connect(transport), finish };
  },
  "sdk 1": (wiring: Wiring) => {
    const [client, transport] = [new LegacyClient(identity), new LegacyTransport(url, wiring)];
    const finish = (answer: URLSearchParams) => transport.finishAuth(answer.get("code") ?? "");
    return { client, connect: () => client.connect(transport), finish };
  },
};

for (const [name, open] of Object.entries(clients)) {
  test(`${name} registers, is approved, runs, refreshes three times at once, and is revoked`, options, async (t) => {
    const provider = new Provider(HOSTILE, `http://127.0.0.1:${callback.port}/callback`);
    const refreshes = overlappingRefreshes(3);
    const wiring = { authProvider: provider, fetch: refreshes.fetch };
    const first = open(wiring);
    await assert.rejects(first.connect(), /Unauthorized/i);
    const page = await onboard(t, String(provider.asked), HOSTILE);
    await page.waitForURL((url) => url.port === `${landing.port}`);
    await first.finish(new URL(page.url()).searchParams);

    const { client, connect } = open(wiring);
    await connect();
    t.after(() => client.close());
    const countAps = async () => {
      const { content } = await client.callTool({ name: "code_mode", arguments: { code: COUNT_APS } });
      return JSON.parse((content as { text: string }[])[0]?.text ?? "").result;
    };
    assert.equal(await countAps(), APS);

    const held = provider.held ?? assert.fail("the client holds no tokens");
    provider.held = { ...held, access_token: "szmk_expired" };
    assert.deepEqual(await Promise.all([countAps(), countAps(), countAps()]), [APS, APS, APS]);
    assert.deepEqual(refreshes.spent, Array(3).fill(held.refresh_token));
    assert.notEqual(provider.held.refresh_token, held.refresh_token);

    await page.goto(`${gateway.facts.url}/connect`);
    page.once("dialog", (dialog) => dialog.accept());
    await page.getByRole("button", { name: `Revoke ${HOSTILE}` }).click();
    await page.getByText("No clients yet").waitFor();
    provider.asked = undefined;
    await assert.rejects(countAps(), /Unauthorized/i);
    assert.ok(provider.asked, "the client asks for approval again");
  });
}

/** Runs a client that prints a URL for its user to open, and gives the rest of what it prints. */
async function approving(t: TestContext, name: string, command: string, words: string[]): Promise<string> {
  const child = spawn(command, words, { env: {}, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  const exited = once(child, "exit");
  let printed = "";
  for await (const line of createInterface(child.stdout)) {
    if (line.startsWith("http://")) await onboard(t, line, name);
    else printed += `${line}\n`;
  }
  assert.deepEqual(await exited, [0, null], printed);
  return printed;
}

for (const mode of ["2026-07-28", "legacy"]) {
  test(`the Python client (${mode}) goes through the same, and revokes its own tokens`, options, async (t) => {
    const words = [join(import.meta.dirname, "python/oauth_flow.py"), url.href, mode, COUNT_APS];
    assert.deepEqual(JSON.parse(await approving(t, "Python client", PYTHON, words)), {
      results: [APS, APS],
      distinct_successors: 1,
      rotated: true,
      revoked: true,
      statuses: [200, 401],
    });
  });
}

test("conformance: both authorization scenarios", options, async (t) => {
  const port = await freePort();
  const body = JSON.stringify(new Provider("Conformance", `http://127.0.0.1:${port}/callback`).clientMetadata);
  const registered = await fetch(`${gateway.facts.url}/oauth/register`, { method: "POST", body });
  const { client_id } = (await registered.json()) as { client_id: string };
  const suite = join(ROOT, "tests/node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const flags = ["--url", gateway.facts.url, "--client-id", client_id, "--resource", url.href, "-p", `${port}`];
  const printed = await approving(t, "Conformance", process.execPath, [suite, "authorization", ...flags]);
  for (const scenario of ["authorization-server-metadata-endpoint", "authorization-code-grant"]) {
    assert.match(printed, new RegExp(`${scenario}: [1-9]\\d* passed, 0 failed`));
  }
});

// `sz-mcp stdio`, started by the official clients' stdio transports.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { after, type TestContext, test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { BINARY, type DemoFacts, start } from "./support/gateway.ts";
import { eventually } from "./support/tools.ts";

const demo = await start<DemoFacts>(["demo", "--aps", "60", "--clients", "60"]);
after(demo.stop);

const identity = { name: "test", version: "1" };
const environment = (url = demo.facts.mcp_url, token = demo.facts.token) => ({ SZMCP_URL: url, SZMCP_TOKEN: token });
const bridge = (env = environment()) => ({ command: BINARY, args: ["stdio"], env, stderr: "ignore" as const });
const MODERN = { versionNegotiation: { mode: { pin: "2026-07-28" } } } as const;

async function connect(t: TestContext, options?: ConstructorParameters<typeof Client>[1], env = environment()) {
  const client = new Client(identity, options);
  t.after(() => client.close());
  await client.connect(new StdioClientTransport(bridge(env)));
  return client;
}

const tool = (code: string) => ({ name: "code_mode", arguments: { code } });
const report = (reply: object) => JSON.parse((reply as { content: { text: string }[] }).content[0]?.text ?? "");

/** What the bridge prints for `input`, once its standard input has closed. */
async function pipe(input: string, env = environment()) {
  const child = spawn(BINARY, ["stdio"], { env, stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.end(input);
  const lines = (await text(child.stdout)).split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}

async function standIn(t: TestContext, answer: RequestListener) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  return { server, env: environment(`http://127.0.0.1:${(server.address() as AddressInfo).port}`) };
}

async function metric(series: RegExp): Promise<number> {
  const metrics = await (await fetch(demo.facts.metrics_url)).text();
  return Number(series.exec(metrics)?.[1] ?? 0);
}

const cancelledRuns = () => metric(/runs.*"cancelled"} (\d+)/);
const openRuns = () => metric(/^szmcp_runs_open (\d+)/m);

const eras = { modern: MODERN, negotiating: { versionNegotiation: { mode: "auto" } }, legacy: {} } as const;
for (const [era, options] of Object.entries(eras)) {
  test(`a ${era} client runs programs side by side, and cancels one`, async (t) => {
    const client = await connect(t, options);
    assert.equal((await client.listTools()).tools[0]?.name, "code_mode");

    const before = await cancelledRuns();
    const stop = new AbortController();
    const slow = client.callTool(tool("await sleep(15000)"), { signal: stop.signal });
    await eventually(async () => assert.equal(await openRuns(), 1));
    const quick = await client.callTool(tool("await sleep(300); return (await call({path: '/rkszones'})).status"));
    assert.equal(report(quick).result, 200);
    stop.abort();
    await assert.rejects(slow);
    await eventually(async () => assert.equal(await cancelledRuns(), before + 1));
    assert.equal(report(await client.callTool(tool("return 'é\\n'"))).result, "é\n");
  });
}

test("sdk 1 runs a program", async (t) => {
  const client = new LegacyClient(identity);
  t.after(() => client.close());
  await client.connect(new LegacyTransport(bridge()));
  await client.ping();
  assert.equal(report(await client.callTool(tool("return 6 * 7"))).result, 42);
});

const ping = (id: number | string) => JSON.stringify({ jsonrpc: "2.0", id, method: "ping" });

test("lines are read as shells and editors write them", async () => {
  const notification = JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" });
  const replies = await pipe(`\ufeff${ping("a")}\r\n\r\n${notification}\n{oops\n[${ping(1)},${ping(2)}]`);
  assert.equal(replies.length, 3);
  assert.deepEqual(replies.find(({ id }) => id === "a").result, {});
  assert.equal(replies.find(({ error }) => error).error.code, -32700);
  assert.equal(replies.find(Array.isArray)?.length, 2);
});

test("each failure of the gateway is an error with the request's id and the fix", async (t) => {
  const failure = async (env: ReturnType<typeof environment>, line = ping(7)) => {
    const [reply, ...others] = await pipe(line, env);
    assert.deepEqual([reply.id, others], [7, []]);
    return reply.error.message;
  };
  assert.match(await failure(environment(demo.facts.url, "szmk_wrong")), /SZMCP_TOKEN.*\/connect/);
  const huge = { jsonrpc: "2.0", id: 7, method: "tools/call", params: tool("x".repeat(2_600_000)) };
  assert.match(await failure(environment(), JSON.stringify(huge)), /too large/);

  const page = await standIn(t, (_, response) => response.end("<html>"));
  assert.match(await failure(page.env), /check that SZMCP_URL/);
  const proxy = await standIn(t, (_, response) => response.writeHead(502).end());
  assert.match(await failure(proxy.env), /502.*try again/);
  const silent = await standIn(t, (_, response) => response.writeHead(200, EVENTS).end(": hello\n\n"));
  assert.match(await failure(silent.env), /may have run/);
  await once(silent.server.close(), "close");
  assert.match(await failure(silent.env), /cannot reach the gateway/);
});

const EVENTS = { "content-type": "text/event-stream" };

test("events are passed on as they come", async (t) => {
  let progressed = () => {};
  const { env } = await standIn(t, async (request, response) => {
    const body = await text(request);
    const { id, method, params } = JSON.parse(body);
    if (method !== "tools/call") {
      const real = await fetch(demo.facts.mcp_url, { method: "POST", headers: request.headers as never, body });
      return void response.writeHead(real.status).end(await real.text());
    }
    const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\r\n\r\n`;
    const progress = { progressToken: params._meta.progressToken, progress: 1 };
    response.writeHead(200, EVENTS).write(event({ method: "notifications/progress", params: progress }));
    progressed = () => response.end(event({ id, result: { content: [{ type: "text", text: '{"result":1}' }] } }));
  });
  const client = await connect(t, {}, env);
  const reply = await client.callTool(tool("return 1"), { onprogress: () => progressed() });
  assert.equal(report(reply).result, 1);
});

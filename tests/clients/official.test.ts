// The official TypeScript clients, in both protocol eras, against `sz-mcp demo`.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { type DemoFacts, shared, start } from "./support/gateway.ts";

const spec = shared("smartzone/wsg-v13_1.json");
const demo = await start<DemoFacts>(["demo", ...(spec ? ["--spec", spec] : [])]);
after(demo.stop);

const url = new URL(demo.facts.mcp_url);
const requestInit = { headers: { Authorization: `Bearer ${demo.facts.token}` } };
const identity = { name: "test", version: "1" };

async function connect(options?: ConstructorParameters<typeof Client>[1]): Promise<Client> {
  const client = new Client(identity, options);
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
  return client;
}

async function connectLegacy(): Promise<LegacyClient> {
  const client = new LegacyClient(identity);
  await client.connect(new LegacyTransport(url, { requestInit }));
  return client;
}

const clients = {
  "client 2, pinned to 2026-07-28": () => connect({ versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  "client 2, negotiating": () => connect({ versionNegotiation: { mode: "auto" } }),
  "client 2, legacy": () => connect(),
  "sdk 1": connectLegacy,
};

const FIND_PAGE_AND_REBOOT = `
  const { results: [reboot] } = await search_endpoints({ query: "reboot an access point" });
  const macs = [];
  for (let page = 1, more = true; more; page++) {
    const { body } = await call({ method: "POST", path: "/query/ap", body: { page, limit: 1000, attributes: ["apMac", "status"] } });
    macs.push(...body.list.map((ap) => [ap.apMac, ap.status]));
    more = body.hasMore;
  }
  const [mac] = macs.findLast(([, status]) => status === "Online");
  const { status } = await call({ method: reboot.method, path: reboot.path.replace("{apMac}", mac) });
  return { operation: reboot.path, aps: new Set(macs.map(([mac]) => mac)).size, status };`;

for (const [name, open] of Object.entries(clients)) {
  test(`${name} finds the tool, pages through 10,000 APs and reboots one`, async (t) => {
    const client = await open();
    t.after(() => client.close());
    const run = async (code: string) => {
      const { content, isError } = await client.callTool({ name: "code_mode", arguments: { code } });
      const [block] = content as { text: string }[];
      return { isError, ...JSON.parse(block?.text ?? "") };
    };

    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.map((tool) => tool.name),
      ["code_mode"],
    );
    assert.match(client.getInstructions() ?? "", /SmartZone/);

    const reply = await run(FIND_PAGE_AND_REBOOT);
    assert.deepEqual(reply.result, { operation: "/aps/{apMac}/reboot", aps: 10_000, status: 204 });
    assert.deepEqual(
      reply.calls.changes.map((change: { outcome: string }) => change.outcome),
      ["done"],
    );

    const failed = await run("null.length");
    assert.deepEqual([failed.isError, failed.error.code], [true, "runtime_error"]);
  });
}

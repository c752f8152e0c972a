// The official conformance suite's server scenarios, and the official JSON Schemas.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Ajv2020 } from "ajv/dist/2020.js";
import { type DemoFacts, ROOT, shared, start } from "./support/gateway.ts";

const demo = await start<DemoFacts>(["demo", "--aps", "10", "--clients", "10"]);
const authorization = `Bearer ${demo.facts.token}`;

// The suite cannot send a token. This adds one, and leaves Host and Origin as they came.
const proxy = createServer((incoming, outgoing) => {
  const options = { method: incoming.method, headers: { ...incoming.headers, authorization } };
  const forwarded = request(demo.facts.url + incoming.url, options, (reply) => {
    reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers));
  });
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
}).listen(0, "127.0.0.1");
await once(proxy, "listening");
after(() => {
  proxy.close().closeAllConnections();
  return demo.stop();
});

const LEGACY = ["server-initialize", "ping", "tools-list"];
const SCENARIOS = {
  "2026-07-28": [
    "server-stateless",
    "http-header-validation",
    "tools-list",
    "caching",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
  ],
  "2025-11-25": [...LEGACY, "dns-rebinding-protection"],
  "2025-06-18": LEGACY,
};

for (const [version, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    test(`conformance: ${scenario} in ${version}`, async () => {
      const suite = join(ROOT, "tests/node_modules/@modelcontextprotocol/conformance/dist/index.js");
      const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
      const baseline = join(import.meta.dirname, "conformance-baseline.yml");
      const words = ["server", "--url", url, "--scenario", scenario, "--spec-version", version];
      const run = promisify(execFile)(process.execPath, [suite, ...words, "--expected-failures", baseline]);
      const { stdout } = await run.catch((error) => assert.fail(error.stdout + error.stderr));
      assert.match(stdout, /Passed: [1-9]/);
    });
  }
}

const RESULTS = {
  "2026-07-28": {
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
  },
  "2025-11-25": { initialize: "InitializeResult", "tools/list": "ListToolsResult", "tools/call": "CallToolResult" },
};

for (const [version, results] of Object.entries(RESULTS)) {
  const schema = shared(`mcp/schema-${version}.json`);
  test(`replies fit the ${version} schema`, { skip: !schema && "../shared is absent" }, async () => {
    const ajv = new Ajv2020({ strict: false, validateFormats: false });
    ajv.addSchema(JSON.parse(readFileSync(schema ?? "", "utf8")), "mcp");
    const check = (type: string, value: unknown) =>
      assert.ok(ajv.validate(`mcp#/$defs/${type}`, value), ajv.errorsText());
    const send = async (method: string) => {
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
      };
      const params = { name: "code_mode", arguments: { code: "return 1" }, protocolVersion: version, _meta };
      const headers = { authorization, "mcp-protocol-version": version, "mcp-method": method, "mcp-name": "code_mode" };
      const body = JSON.stringify({ jsonrpc: "2.0", id: "a", method, params });
      return (await (await fetch(demo.facts.mcp_url, { method: "POST", headers, body })).json()) as {
        result?: unknown;
      };
    };
    for (const [method, type] of Object.entries(results)) {
      const reply = await send(method);
      check("JSONRPCResultResponse", reply);
      check(type, reply.result);
    }
    check("JSONRPCErrorResponse", await send("prompts/list"));
  });
}

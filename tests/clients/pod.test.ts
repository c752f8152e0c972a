// The binary as the chart would run it: the image's files as a read-only root, the rendered settings and key, an
// unprivileged user, and one volume. The container's limits are stand-in cgroup files, which nothing enforces.

import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { render } from "./support/cluster.ts";
import { BINARY, type DemoFacts, type GatewayFacts, ROOT, type SimulatorFacts, start } from "./support/gateway.ts";
import { needs, run, scratch } from "./support/tools.ts";

const MEMORY_LIMIT = 512 * 2 ** 20;

/** One CPU and half a gibibyte, in the words of both cgroup versions. */
const CGROUP = {
  "cgroup.controllers": "cpu memory",
  "cpu.max": "100000 100000",
  "cpu/cpu.cfs_quota_us": "100000",
  "cpu/cpu.cfs_period_us": "100000",
  "memory.max": `${MEMORY_LIMIT}`,
  "memory.current": "0",
  "memory.stat": "anon 0",
};

function found(text: string, pattern: RegExp): string {
  return text.match(pattern)?.[1] ?? assert.fail(`no ${pattern} in ${text}`);
}

function children(pid: number): number[] {
  const threads = readdirSync(`/proc/${pid}/task`);
  const listed = threads.map((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8"));
  return listed.join("").split(" ").filter(Boolean).map(Number);
}

function status(pid: number, field: string): string {
  return found(readFileSync(`/proc/${pid}/status`, "utf8"), new RegExp(`^${field}:\\s+(\\S+)`, "m"));
}

test("the gateway serves from the image's files, under the chart's settings", needs("helm", "bwrap"), async (t) => {
  const manifests = render({
    ingress: { host: "sz.example.com" },
    settings: { controllers: { allow: ["127.0.0.1/32"] }, limits: { daily_change_runs: 7 }, shutdown_drain: "100ms" },
  });
  const masterKey = atob(found(manifests, /^ {2}master-key: "(.*)"/m));
  const user = found(manifests, /runAsUser: (\d+)/);
  const mount = (name: string) => found(manifests, new RegExp(`name: ${name}, mountPath: ([^,}]+)`));

  const image = scratch();
  chmodSync(image, 0o755);
  run(join(ROOT, "deploy/image-root.sh"), [BINARY, image]);
  const [root, volume] = [join(image, "root"), join(image, "data")];
  const put = (path: string, content: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  };
  put(`${mount("settings")}/sz-mcp.toml`, found(manifests, /sz-mcp\.toml: \|\n((?: {4}.*\n)+)/));
  put(`${mount("secrets")}/master-key`, masterKey);
  for (const [name, content] of Object.entries(CGROUP)) put(`sys/fs/cgroup/${name}`, `${content}\n`);
  for (const point of [mount("data"), "proc", "dev"]) mkdirSync(join(root, point));

  // The demo leaves an account and its controller on the volume, as an earlier pod would have.
  const simulator = await start<SimulatorFacts>(["simulator", "--aps", "20", "--clients", "20"]);
  t.after(simulator.stop);
  const { url, pin, username, password } = simulator.facts;
  const demo = await start<DemoFacts>(
    ["demo", "--controller", url, "--pin", pin, "--data-dir", `${volume}/sz-mcp-data`],
    {
      env: { SZ_USERNAME: username, SZ_PASSWORD: password, SZMCP_MASTER_KEY: masterKey },
    },
  );
  await demo.stop();

  const asRoot = process.getuid?.() === 0;
  if (asRoot) run("chown", ["-R", `${user}:${user}`, volume]);
  const prefix = [
    ...(asRoot ? ["setpriv", `--reuid=${user}`, `--regid=${user}`, "--clear-groups"] : []),
    ...["bwrap", "--die-with-parent", "--unshare-user", "--unshare-cgroup", "--unshare-pid", "--as-pid-1"],
    ...["--uid", user, "--gid", user, "--cap-drop", "ALL", "--ro-bind", root, "/", "--proc", "/proc"],
    ...["--dev", "/dev", "--remount-ro", "/dev", "--bind", volume, mount("data"), "--chdir", mount("data")],
  ];
  // Only the two listeners differ from the chart's, so as to stay on loopback.
  const env = { SZMCP_METRICS__LISTEN: "127.0.0.1:0" };
  const words = found(manifests, /args: \[(.*)\]/).split(", ");
  const pod = await start<GatewayFacts & { listen: string }>(words, { prefix, env, binary: "/usr/bin/sz-mcp" });
  t.after(pod.stop);
  assert.equal(pod.facts.url, "https://sz.example.com");
  const address = `http://${pod.facts.listen}`;
  for (const [, path] of manifests.matchAll(/httpGet: \{path: ([^,]+)/g)) {
    assert.equal((await fetch(address + path)).status, 200);
  }

  const input = `const { count } = await search_endpoints({ query: "zones" });
    return [count > 0, (await call({ path: "/rkszones" })).status, (await quota()).daily_limit];`;
  const reply = run(BINARY, ["run", "-", "--json"], {
    input,
    env: { SZMCP_URL: address, SZMCP_TOKEN: demo.facts.token },
  });
  assert.deepEqual(JSON.parse(reply).result, [true, 200, 7]);

  const [gateway = 0] = children(pod.process.pid ?? 0);
  assert.notEqual(status(gateway, "Uid"), "0");
  assert.equal(Number.parseInt(status(gateway, "CapEff"), 16), 0);
  const workers = children(gateway).flatMap(children);
  const filters = (pid: number) => Number(status(pid, "Seccomp_filters"));
  assert.ok(
    workers.some((worker) => filters(worker) > filters(gateway)),
    "no worker has a filter of its own",
  );

  const metrics = await (await fetch(pod.facts.metrics_url)).text();
  assert.equal(found(metrics, /^szmcp_pool_budget_bytes (.*)/m), `${MEMORY_LIMIT * 0.75}`);
  assert.equal(found(metrics, /^szmcp_http_threads (.*)/m), "1");

  // It is process 1 there, which gets only the signals that it handles.
  process.kill(gateway, "SIGTERM");
  assert.deepEqual(await once(pod.process, "exit"), [0, null]);
  assert.doesNotMatch(pod.log(), /"level":"(WARN|ERROR)"/);
});

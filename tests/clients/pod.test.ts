// The binary as the chart would run it: the image's files as a read-only root, the rendered settings and secrets, an
// unprivileged user, and on sled one volume. The container's limits are stand-in cgroup files, which nothing enforces.

import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, describe, type TestContext, test } from "node:test";
import { startPostgres } from "../faults/support/postgres.ts";
import { render } from "./support/cluster.ts";
import {
  BINARY,
  type DemoFacts,
  type GatewayFacts,
  ROOT,
  type Server,
  type SimulatorFacts,
  start,
} from "./support/gateway.ts";
import { needs, run, scratch } from "./support/tools.ts";

const AS_ROOT = process.getuid?.() === 0;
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

const VALUES = {
  ingress: { host: "sz.example.com" },
  settings: { controllers: { allow: ["127.0.0.1/32"] }, limits: { daily_change_runs: 7 }, shutdown_drain: "100ms" },
};

/** The cluster's Secrets, each by its name and key. */
type Secrets = Record<string, Record<string, string>>;
type Pod = Server<GatewayFacts & { listen: string; reset_url?: string }>;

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

/** Writes the files into a folder that the pod's user can read. */
function folderOf(files: Record<string, string>): string {
  const folder = scratch();
  chmodSync(folder, 0o755);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

function masterKeyOf(manifests: string): string {
  return atob(found(manifests, /^ {2}master-key: "(.*)"/m));
}

/** Leaves an account and its controller in a store, as an earlier pod would have, and gives its token. */
async function populate(t: TestContext, store: Record<string, string>): Promise<string> {
  const simulator = await start<SimulatorFacts>(["simulator", "--aps", "20", "--clients", "20"]);
  t.after(simulator.stop);
  const { url, pin, username, password } = simulator.facts;
  const env = { ...store, SZ_USERNAME: username, SZ_PASSWORD: password };
  const demo = await start<DemoFacts>(["demo", "--controller", url, "--pin", pin], { env });
  await demo.stop();
  return demo.facts.token;
}

/** Does the kubelet's part: gives the container the mounts, variables and user that the manifests ask for. */
function startPod(root: string, manifests: string, own: { secrets?: Secrets; volume?: string }): Promise<Pod> {
  const secrets: Secrets = { "sz-mcp-master-key": { "master-key": masterKeyOf(manifests) }, ...own.secrets };
  /** Resolves each reference to a Secret that the pattern finds. */
  const resolved = (pattern: RegExp) =>
    Object.fromEntries(
      [...manifests.matchAll(pattern)].map(({ groups: { as = "", name = "", key = "" } = {} }) => [
        as,
        secrets[name]?.[key] ?? assert.fail(`the Secret ${name} has no ${key}`),
      ]),
    );
  const files = resolved(/name: "(?<name>.*)"\s+items: \[\{key: "?(?<key>[^",]+)"?, path: (?<as>[^}]+)/g);
  const variables = resolved(/name: (?<as>\w+)\s+valueFrom:\s+secretKeyRef: \{name: "(?<name>.*)", key: "(?<key>.*)"/g);
  const volumes: Record<string, string | undefined> = {
    settings: folderOf({ "sz-mcp.toml": found(manifests, /sz-mcp\.toml: \|\n((?: {4}.*\n)+)/) }),
    secrets: folderOf(files),
    data: own.volume,
  };
  const mounts = [...manifests.matchAll(/\{name: (\w+), mountPath: ([^,}]+)(, readOnly: true)?/g)].flatMap(
    ([, name = "", path = "", readOnly]) => {
      mkdirSync(join(root, path), { recursive: true });
      return [readOnly ? "--ro-bind" : "--bind", volumes[name] ?? assert.fail(`there is no volume ${name}`), path];
    },
  );

  const user = found(manifests, /runAsUser: (\d+)/);
  if (AS_ROOT && own.volume) run("chown", ["-R", `${user}:${user}`, own.volume]);
  const prefix = [
    ...(AS_ROOT ? ["setpriv", `--reuid=${user}`, `--regid=${user}`, "--clear-groups"] : []),
    ...["bwrap", "--die-with-parent", "--unshare-user", "--unshare-cgroup", "--unshare-pid", "--as-pid-1"],
    ...["--uid", user, "--gid", user, "--cap-drop", "ALL", "--ro-bind", root, "/", "--proc", "/proc"],
    ...["--dev", "/dev", "--remount-ro", "/dev", "--ro-bind", folderOf(CGROUP), "/sys/fs/cgroup"],
    ...[...mounts, "--chdir", "/data"],
  ];
  // Only the two listeners differ from the chart's, so as to stay on loopback.
  const env = { ...variables, SZMCP_METRICS__LISTEN: "127.0.0.1:0" };
  const words = found(manifests, /args: \[(.*)\]/)
    .replaceAll('"', "")
    .split(", ");
  return start(words, { prefix, env, binary: "/usr/bin/sz-mcp" });
}

function gatewayOf(pod: Pod): number {
  return children(pod.process.pid as number)[0] ?? assert.fail(`the gateway has ended: ${pod.log()}`);
}

async function checkServing(pod: Pod, manifests: string, token: string): Promise<void> {
  assert.equal(pod.facts.url, "https://sz.example.com");
  const address = `http://${pod.facts.listen}`;
  const probes = [...manifests.matchAll(/httpGet: \{path: ([^,]+)/g)].map(([, path]) => fetch(address + path));
  assert.deepEqual(
    (await Promise.all(probes)).map((probe) => probe.status),
    [200, 200, 200],
  );

  const input = `const { count } = await search_endpoints({ query: "zones" });
    const saved = await save("count.json", count);
    return [count > 0, saved.ok, (await call({ path: "/rkszones" })).status, (await quota()).daily_limit];`;
  const reply = run(BINARY, ["run", "-", "--json"], { input, env: { SZMCP_URL: address, SZMCP_TOKEN: token } });
  assert.deepEqual(JSON.parse(reply).result, [true, true, 200, 7]);

  const gateway = gatewayOf(pod);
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
}

/** Where the pod could write files. bubblewrap adds the devices, such as /dev/null. */
function writableMounts(pod: Pod): string[] {
  const mounts = readFileSync(`/proc/${gatewayOf(pod)}/mountinfo`, "utf8").matchAll(/^(?:\S+ ){4}(\S+) rw\b/gm);
  return [...mounts].map(([, path = ""]) => path).filter((path) => !/^\/(proc|dev\/)/.test(path));
}

async function checkStopping(pod: Pod): Promise<void> {
  // It is process 1 there, which gets only the signals that it handles.
  process.kill(gatewayOf(pod), "SIGTERM");
  assert.deepEqual(await once(pod.process, "exit"), [0, null]);
  assert.doesNotMatch(pod.log(), /"level":"(WARN|ERROR)"/);
}

describe("from the image's files, under the chart's settings", needs("helm", "bwrap"), () => {
  const image = folderOf({});
  const root = join(image, "root");
  before(() => {
    run(join(ROOT, "deploy/image-root.sh"), [BINARY, image]);
    for (const point of ["data", "proc", "dev", "sys/fs/cgroup"]) mkdirSync(join(root, point), { recursive: true });
  });

  test("the gateway serves on sled, and can write only to its volume", async (t) => {
    const [manifests, volume] = [render(VALUES), folderOf({})];
    const store = { SZMCP_DATA_DIR: join(volume, "sz-mcp-data"), SZMCP_MASTER_KEY: masterKeyOf(manifests) };
    const token = await populate(t, store);
    const pod = await startPod(root, manifests, { volume });
    t.after(pod.stop);

    await checkServing(pod, manifests, token);
    assert.deepEqual(writableMounts(pod), ["/data"]);
    await checkStopping(pod);
  });

  test("the gateway starts on a restored folder, and prints a reset link when asked", async (t) => {
    const manifests = render({ ...VALUES, persistence: { folder: "restored" }, resetLink: "demo@example.com" });
    const [elsewhere, volume] = [scratch(), folderOf({})];
    const env = { SZMCP_MASTER_KEY: masterKeyOf(manifests) };
    const token = await populate(t, { ...env, SZMCP_DATA_DIR: elsewhere });
    const input = run(BINARY, ["backup", "-", "--data-dir", elsewhere], { env });
    run(BINARY, ["restore", "-", "--data-dir", join(volume, "restored")], { env, input });
    const pod = await startPod(root, manifests, { volume });
    t.after(pod.stop);

    await checkServing(pod, manifests, token);
    assert.match(pod.facts.reset_url ?? "", /^https:\/\/sz\.example\.com\/reset\//);
  });

  test("the gateway serves on PostgreSQL over TLS, and can write nowhere", needs("pg_config", "openssl"), async (t) => {
    const manifests = render({ ...VALUES, database: { urlSecret: "postgres-app", caSecret: "postgres-ca" } });
    const database = await startPostgres();
    t.after(database.crash);
    const token = await populate(t, { ...database.env, SZMCP_MASTER_KEY: masterKeyOf(manifests) });
    const { SZMCP_DATABASE_URL: uri = "", SZMCP_DATABASE_CA_FILE: authority = "" } = database.env;
    const secrets = { "postgres-app": { uri }, "postgres-ca": { "ca.crt": readFileSync(authority, "utf8") } };
    const pod = await startPod(root, manifests, { secrets });
    t.after(pod.stop);

    await checkServing(pod, manifests, token);
    assert.deepEqual(writableMounts(pod), []);
    assert.equal(database.sql("SELECT bool_and(ssl) FROM pg_stat_ssl WHERE pid <> pg_backend_pid()"), "t");
    await checkStopping(pod);
  });
});

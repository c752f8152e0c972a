// A PostgreSQL server on loopback, over TLS and with its default durability.

import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync } from "node:fs";
import { join } from "node:path";
import { eventually, freePort, run, scratch } from "../../clients/support/tools.ts";
import { selfSigned } from "./certificate.ts";

/** It refuses to run as root. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export interface Postgres {
  /** The settings of a gateway that uses it. */
  env: Record<string, string>;
  sql(statement: string): string;
  start(): Promise<void>;
  /** Ends it without a checkpoint, so that the next start recovers from its log. */
  crash(): Promise<void>;
}

export async function startPostgres(): Promise<Postgres> {
  const [folder, port, programs] = [scratch(), await freePort(), run("pg_config", ["--bindir"]).trim()];
  const { certificate, key } = selfSigned(folder);
  if (NOBODY) for (const path of [folder, key]) chownSync(path, NOBODY.uid, NOBODY.gid);
  const options = { ...NOBODY, cwd: folder, env: {} };
  run(join(programs, "initdb"), ["--username=szmcp", "--auth=trust", "--encoding=UTF8", "--no-sync", "data"], options);
  const url = `postgres://szmcp@127.0.0.1:${port}/postgres`;
  const settings = [`--port=${port}`, "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--ssl=on"];
  settings.push(`--ssl_cert_file=${certificate}`, `--ssl_key_file=${key}`);

  let server: ChildProcess;
  let exited: Promise<unknown>;
  process.prependOnceListener("exit", () => server.kill("SIGQUIT"));
  const postgres: Postgres = {
    env: {
      SZMCP_DATABASE_URL: url,
      SZMCP_DATABASE_CA_FILE: certificate,
      SZMCP_MASTER_KEY: randomBytes(32).toString("base64"),
    },
    sql: (statement) => run(join(programs, "psql"), ["-XAtc", statement, url], { env: {} }).trim(),
    async start() {
      server = spawn(join(programs, "postgres"), ["-D", "data", ...settings], { ...options, stdio: "ignore" });
      exited = once(server, "exit");
      await eventually(() => postgres.sql("SELECT 1"));
    },
    async crash() {
      server.kill("SIGQUIT");
      await exited;
    },
  };
  await postgres.start();
  return postgres;
}

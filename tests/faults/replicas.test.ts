// Three replicas on PostgreSQL, behind nginx.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { daemon, eventually, freePort, needs, scratch } from "../clients/support/tools.ts";
import { dice, times } from "./support/chance.ts";
import { checkActive, checkAll } from "./support/checks.ts";
import { startController } from "./support/controller.ts";
import { Crowd } from "./support/crowd.ts";
import { startPostgres } from "./support/postgres.ts";
import { Replica } from "./support/replica.ts";

/** Sends each request to the next replica. */
async function startNginx(t: TestContext, addresses: string[]): Promise<{ url: string }> {
  const [folder, address] = [scratch(), `127.0.0.1:${await freePort()}`];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  const settings = `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${temporary.join(" ")}
      upstream replicas { ${addresses.map((each) => `server ${each} max_fails=0;`).join(" ")} keepalive 16; }
      server {
        listen ${address};
        location / { proxy_pass http://replicas; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
      }
    }`;
  writeFileSync(join(folder, "nginx.conf"), settings);
  const nginx = daemon("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  t.after(nginx.stop);
  await eventually(() => fetch(`http://${address}/healthz`), nginx.log);
  return { url: `http://${address}` };
}

test("a killed replica and a crashed database lose nothing", needs("nginx", "pg_config", "openssl"), async (t) => {
  const [roll, database] = [dice(), await startPostgres()];
  t.after(database.crash);
  const addresses = (await Promise.all([1, 2, 3].map(freePort))).map((port) => `127.0.0.1:${port}`);
  const replicas = addresses.map((address) => new Replica(t, { ...database.env, SZMCP_LISTEN: address }));
  // All at once, so that they race to create the tables.
  await Promise.all(replicas.map((replica) => replica.start()));
  const crowd = new Crowd(await startNginx(t, addresses), await startController(t));
  // So that there is a grant to refresh from the start.
  await crowd.join();
  const moment = () => crowd.progress(3 + roll(10)).then(() => sleep(roll(50)));

  const rounds = times(1, 20);
  for (let round = 0; round < rounds; round++) {
    const victim = replicas[roll(3)] as Replica;
    await crowd.during(async () => {
      await moment();
      await victim.stop();
      await moment();
      await database.crash();
      await sleep(roll(2500));
      for (const other of replicas.filter((each) => each !== victim)) assert.equal(await other.probe("/healthz"), 200);
      await database.start();
      // The other two resume by themselves.
      await moment();
      await victim.start();
    });
    for (const replica of replicas) await eventually(async () => assert.equal(await replica.probe("/readyz"), 200));
    await checkActive(crowd);
  }
  await checkAll(t, crowd, { replicaKills: rounds, databaseCrashes: rounds });
});

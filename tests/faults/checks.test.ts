// The suite's checks, against a gateway whose store has been tampered with.

import assert from "node:assert/strict";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { needs, scratch } from "../clients/support/tools.ts";
import { CHECKS, inspect } from "./support/checks.ts";
import { startController } from "./support/controller.ts";
import { Crowd } from "./support/crowd.ts";
import { QUOTA, Replica } from "./support/replica.ts";

test("each check can fail", needs("openssl"), async (t) => {
  const [data, copy] = [join(scratch(), "data"), join(scratch(), "copy")];
  const gateway = new Replica(t, { SZMCP_DATA_DIR: data });
  const crowd = new Crowd(gateway, await startController(t));
  const whileStopped = async (from: string, to: string) => {
    await gateway.stop();
    rmSync(to, { recursive: true, force: true });
    cpSync(from, to, { recursive: true });
    await gateway.start();
  };
  await gateway.start();
  const early = await crowd.join();
  const doomed = await early.newToken();
  await whileStopped(data, copy);

  await early.revoke(doomed);
  await early.refresh();
  for (let run = 0; run < QUOTA; run++) await early.change();
  await crowd.join();
  assert.deepEqual((await inspect(crowd, crowd.members)).failures, []);

  // The store forgets all that, a client sends a run again, and the controller's record loses a change.
  await whileStopped(copy, data);
  await early.change();
  await early.change(0);
  await crowd.during(async () => {
    while (crowd.contradictions.length === 0 || crowd.done.length === 0) await sleep(10);
  });
  const { received } = crowd.controller;
  received.splice(
    received.findIndex(({ mark }) => mark === crowd.done[0]),
    1,
  );
  const { failures } = await inspect(crowd, crowd.members.slice(0, 2));
  assert.deepEqual(new Set(failures.map(([check]) => check)), new Set(CHECKS));

  await gateway.stop();
  writeFileSync(join(data, "store.json"), "{");
  await assert.rejects(gateway.start(), /cannot open the store/);
});

// `kill -9` of a gateway on sled, and of its workers.

import assert from "node:assert/strict";
import { once } from "node:events";
import { watch } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { family } from "../bench/support/usage.ts";
import { needs, scratch } from "../clients/support/tools.ts";
import { dice, SEED, times } from "./support/chance.ts";
import { checkActive, checkAll } from "./support/checks.ts";
import { startController } from "./support/controller.ts";
import { Crowd } from "./support/crowd.ts";
import { Member } from "./support/member.ts";
import { Replica } from "./support/replica.ts";

/** Whether the kill came before the gateway was ready. */
async function killStarting(gateway: Replica, moment: Promise<unknown>): Promise<boolean> {
  const ready = gateway.launch();
  const ended = await Promise.race([moment.then(() => false), ready.then((isReady) => !isReady)]);
  assert.ok(!ended, `the gateway did not start: ${gateway.log}`);
  await gateway.stop();
  return !(await ready);
}

/** `creating` settles when it makes its data folder. */
function newGateway(t: TestContext): { gateway: Replica; creating: Promise<unknown> } {
  const parent = scratch();
  const watcher = watch(parent);
  t.after(() => watcher.close());
  return { gateway: new Replica(t, { SZMCP_DATA_DIR: join(parent, "data") }), creating: once(watcher, "change") };
}

test("a kill while the store is being created leaves one that opens", async (t) => {
  const [roll, kills, sample] = [dice(), times(3, 30), newGateway(t)];
  const [began, ready] = await Promise.all(
    [sample.creating, sample.gateway.start()].map((each) => each.then(Date.now)),
  );
  let beforeReady = 0;
  for (let kill = 0; kill < kills; kill++) {
    const { gateway, creating } = newGateway(t);
    const moment = creating.then(() => sleep((roll(100) / 100) * (Number(ready) - Number(began))));
    if (await killStarting(gateway, moment)) beforeReady++;
    await gateway.start();
    const member = new Member(gateway, 0);
    await member.signUp();
    await member.signIn();
    await gateway.stop();
  }
  t.diagnostic(JSON.stringify({ seed: SEED, kills, beforeReady }));
});

test("kills under load and during recovery lose nothing", needs("openssl"), async (t) => {
  const [roll, { gateway }] = [dice(), newGateway(t)];
  const crowd = new Crowd(gateway, await startController(t));
  const faults = { underLoad: times(4, 120), starting: times(2, 50), beforeReady: 0 };
  await gateway.start();
  await crowd.join();
  for (let kill = 0; kill < faults.underLoad; kill++) {
    await crowd.during(async () => {
      const before = crowd.counts.unanswered;
      await crowd.progress(1 + roll(12));
      await sleep(roll(50));
      assert.equal(crowd.counts.unanswered, before, `requests failed before the kill: ${gateway.log}`);
      await gateway.stop();
    });
    if (kill >= faults.underLoad - faults.starting) {
      if (await killStarting(gateway, sleep((roll(100) / 100) * gateway.startMs))) faults.beforeReady++;
    }
    await gateway.start();
    await checkActive(crowd);
  }
  await checkAll(t, crowd, faults);
});

test("killed workers fail their own runs at most, and none is run again", needs("openssl"), async (t) => {
  const [roll, { gateway }] = [dice(), newGateway(t)];
  const crowd = new Crowd(gateway, await startController(t));
  const faults = { rounds: times(4, 100), workers: 0, forkers: 0 };
  await gateway.start();
  // So that there is a grant to refresh from the start.
  await crowd.join();
  await crowd.during(async () => {
    for (let round = 0; round < faults.rounds; round++) {
      await crowd.progress(1 + roll(6));
      await sleep(roll(50));
      // The gateway's one child forks the workers, and takes them with it.
      const [, forker, ...workers] = family(gateway.pid);
      const [kind, victims] = round % 4 === 3 ? (["forkers", [forker]] as const) : (["workers", workers] as const);
      for (const pid of victims) if (pid && killed(pid)) faults[kind]++;
    }
    await crowd.progress(3);
  });
  assert.equal(crowd.counts.unanswered, 0, gateway.log);
  assert.ok(faults.workers > 0 && faults.forkers > 0);
  await checkAll(t, crowd, faults);
});

/** A worker can retire first. */
function killed(pid: number): boolean {
  try {
    return process.kill(pid, "SIGKILL");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") return false;
    throw error;
  }
}

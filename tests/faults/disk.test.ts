// A gateway on sled whose disk fills up.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, scratch } from "../clients/support/tools.ts";
import { dice, times } from "./support/chance.ts";
import { checkActive, checkAll } from "./support/checks.ts";
import { startController } from "./support/controller.ts";
import { Crowd } from "./support/crowd.ts";
import { Replica } from "./support/replica.ts";

/** The mount is in a namespace of its own, so it needs no root and goes when its holder's input closes. */
const mounting = (folder: string) => [
  ...["--map-root-user", "--mount", "sh", "-c"],
  ...['mount -t tmpfs -o size=64m tmpfs "$0" && echo && exec cat', folder],
];

const skip = spawnSync("unshare", mounting(scratch())).status !== 0 && "this system does not let unshare mount a tmpfs";

async function smallDisk(t: TestContext): Promise<string> {
  const folder = scratch();
  const holder = spawn("unshare", mounting(folder));
  t.after(() => holder.stdin.end());
  await once(holder.stdout, "data");
  return `/proc/${holder.pid}/root${folder}`;
}

function fill(disk: string, leaveBytes: number): void {
  const { bavail, bsize } = statfsSync(disk);
  try {
    writeFileSync(join(disk, "ballast"), Buffer.alloc(bavail * bsize - leaveBytes));
  } catch (error) {
    // The gateway has taken what was to be left.
    if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
  }
}

/** As Kubernetes would: a probe that gets no answer has failed too, and a stop that takes too long ends in a kill. */
async function stopOnceUnhealthy(gateway: Replica): Promise<"failed" | "hung"> {
  const isFailing = async () => assert.notEqual(await gateway.probe("/healthz").catch(() => "no answer"), 200);
  await eventually(isFailing, () => gateway.log);
  await sleep(500);
  const stopped = gateway.stop("SIGTERM").then(() => "failed" as const);
  const outcome = await Promise.race([stopped, sleep(5000, "hung" as const, { ref: false })]);
  await gateway.stop();
  return outcome;
}

async function fillAndRecover(t: TestContext, roll: (bound: number) => number): Promise<void> {
  const disk = await smallDisk(t);
  const gateway = new Replica(t, { SZMCP_DATA_DIR: join(disk, "data") });
  const crowd = new Crowd(gateway, await startController(t));
  const faults = { failed: 0, hung: 0, startsWhileFull: 0 };
  await gateway.start();
  assert.equal(await gateway.probe("/healthz"), 200);
  // So that there is a grant to refresh from the start.
  await crowd.join();
  await crowd.during(async () => {
    await crowd.progress(5 + roll(10));
    fill(disk, roll(64 << 10));
    faults[await stopOnceUnhealthy(gateway)]++;
  });
  if (await gateway.launch()) faults.startsWhileFull++;
  else assert.match(gateway.log, /No space left on device/);
  await gateway.stop();

  rmSync(join(disk, "ballast"));
  await gateway.start();
  await checkActive(crowd);
  await crowd.during(() => crowd.progress(5));
  assert.equal(await gateway.probe("/healthz"), 200);
  await checkAll(t, crowd, faults);
}

// Each on a new store: an older one has free room inside its file, and can go on for minutes.
test("a full disk fails /healthz, and a restart with room finds all that was acknowledged", { skip }, async (t) => {
  const roll = dice();
  for (let round = 1; round <= times(1, 20); round++) await t.test(`disk ${round}`, (t) => fillAndRecover(t, roll));
});

// Mixed load for a long time, to see memory, descriptors and the store level off.

import { setTimeout as sleep } from "node:timers/promises";
import { drive, toolCalls } from "./support/load.ts";
import { figure, row, table } from "./support/report.ts";
import { MANY_CHANGES, ONE_CHANGE, type Options, program, Rig } from "./support/rig.ts";
import { descriptors, folderMegabytes, megabytes } from "./support/usage.ts";

const MIX = [
  ...Array(20).fill(program("trivial")),
  ...Array(20).fill(program("one-call")),
  program("fan-out"),
  'return search_endpoints({ query: "guest passphrase" })',
  'return (await call({ method: "POST", path: "/query/client", body: { page: 1, limit: 1000 } })).body.totalCount',
  ONE_CHANGE,
  'console.log("about to fail"); return null.length',
];

const SAMPLES = 10;

export function soak({ soakMinutes }: Options): Promise<void> {
  return Rig.use(async (rig) => {
    const env = {
      ...MANY_CHANGES,
      // The defaults would take hours to fill, and the store grows until they are full.
      SZMCP_LIMITS__AUDIT_READS_PER_USER: "1 MiB",
      SZMCP_LIMITS__AUDIT_CHANGES_PER_USER: "256 KiB",
    };
    const gateway = await rig.gateway(await rig.controller(), { users: 8, env });
    const requests = MIX.flatMap((code) => toolCalls(gateway, code));
    const check = (response: string) => {
      if (response.includes('"isError":true') && !response.includes("about to fail")) throw new Error(response);
    };
    table(`${soakMinutes} minutes of mixed load`, "Minute", "Runs", "Memory, MB", "Descriptors", "Store, MB");
    const seconds = (soakMinutes * 60) / SAMPLES;
    for (let sample = 1, runs = 0; sample <= SAMPLES; sample++) {
      const load = drive(gateway.url, requests, { connections: 8, seconds, check });
      // Sampled while the load is still on.
      await Promise.race([load, sleep(seconds * 950)]);
      const used = [megabytes(gateway.pid), descriptors(gateway.pid), folderMegabytes(gateway.dataFolder)];
      runs += (await load).milliseconds.length;
      row(...[(sample * seconds) / 60, runs, ...used].map(figure));
    }
  });
}

// Runs the benchmark's parts. `docs/development/benchmark.md` has the method.

import { parseArgs } from "node:util";
import { changes } from "./changes.ts";
import { FEATURES } from "./features.ts";
import { accounts, activity, exports } from "./growth.ts";
import { programs } from "./programs.ts";
import { SCALE } from "./scale.ts";
import { soak } from "./soak.ts";
import { stores } from "./stores.ts";
import { runCases } from "./support/report.ts";
import type { Options } from "./support/rig.ts";

const PARTS: Record<string, (options: Options) => Promise<void>> = {
  programs,
  features: (options) => runCases("Features", FEATURES, options),
  scale: (options) => runCases("Scale", SCALE, options),
  changes,
  accounts,
  activity,
  exports,
  stores,
  soak,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: "string", default: "2" },
    only: { type: "string", default: "" },
    "soak-minutes": { type: "string", default: "30" },
    shrink: { type: "string", default: "1" },
    help: { type: "boolean" },
  },
});

if (values.help || positionals.some((name) => !PARTS[name])) {
  console.log(
    `usage: tests/bench/run [${Object.keys(PARTS).join("|")}]... [--only REGEX] [--seconds N] [--soak-minutes N]`,
  );
  console.log("With no part named, all but soak run.");
  console.log(
    "--shrink 10 or 100 divides the sizes of changes, accounts, activity, exports and stores, for a quick look.",
  );
  process.exit(values.help ? 0 : 2);
}

const options = {
  seconds: Number(values.seconds),
  only: new RegExp(values.only, "i"),
  shrink: Number(values.shrink),
  soakMinutes: Number(values["soak-minutes"]),
};
for (const name of positionals.length ? positionals : Object.keys(PARTS).filter((name) => name !== "soak")) {
  await PARTS[name]?.(options);
}

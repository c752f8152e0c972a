// Runs the benchmark's parts. `docs/benchmark.md` has the method.

import { parseArgs } from "node:util";
import { FEATURES } from "./features.ts";
import { programs } from "./programs.ts";
import { SCALE } from "./scale.ts";
import { soak } from "./soak.ts";
import { runCases } from "./support/report.ts";
import type { Options } from "./support/rig.ts";

const PARTS: Record<string, (options: Options) => Promise<void>> = {
  programs,
  features: (options) => runCases("Features", FEATURES, options),
  scale: (options) => runCases("Scale", SCALE, options),
  soak,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: "string", default: "2" },
    only: { type: "string", default: "" },
    "soak-minutes": { type: "string", default: "30" },
    help: { type: "boolean" },
  },
});

if (values.help || positionals.some((name) => !PARTS[name])) {
  console.log(
    `usage: tests/bench/run [${Object.keys(PARTS).join("|")}]... [--only REGEX] [--seconds N] [--soak-minutes N]`,
  );
  console.log("With no part named, all but soak run.");
  process.exit(values.help ? 0 : 2);
}

const options = {
  seconds: Number(values.seconds),
  only: new RegExp(values.only, "i"),
  soakMinutes: Number(values["soak-minutes"]),
};
for (const name of positionals.length ? positionals : Object.keys(PARTS).filter((name) => name !== "soak")) {
  await PARTS[name]?.(options);
}

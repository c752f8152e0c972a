// PostgreSQL against sled, and what each needs for an account and a run. The database shares the controller's core.

import { setTimeout as sleep } from "node:timers/promises";
import { type Postgres, startPostgres } from "../faults/support/postgres.ts";
import { contest } from "./programs.ts";
import { runProgram, type Timings } from "./support/load.ts";
import { type Case, figure, runCases } from "./support/report.ts";
import { type Gateway, MANY_CHANGES, ONE_CHANGE, type Options, program, Rig } from "./support/rig.ts";
import { folderMegabytes } from "./support/usage.ts";

const ONE_CALL = program("one-call");

/** Runs that only read are stored within this time. */
const BATCHED_MS = 1000;

/** sled's file grows by this much at a time. */
const SEGMENT_BYTES = 4 << 20;

async function database(rig: Rig): Promise<Postgres> {
  const postgres = await startPostgres();
  rig.defer(postgres.crash);
  return postgres;
}

/** With the gateway's own upkeep during that time. */
async function roundTripsPerRun(gateway: Gateway, runs: () => Promise<Timings>): Promise<string> {
  const before = await gateway.metric("database_round_trips_total");
  const { length } = (await runs()).milliseconds;
  await sleep(BATCHED_MS);
  return figure(((await gateway.metric("database_round_trips_total")) - before) / length);
}

/** Each run is another user's, so none shares a block of the audit log or finds its user in a cache. */
function sizing(store: "sled" | "PostgreSQL"): Case {
  return {
    name: `Sizing on ${store}, each run by another user`,
    target: "",
    measure: ({ shrink }) =>
      Rig.use(async (rig) => {
        const postgres = store === "PostgreSQL" ? await database(rig) : undefined;
        const users = (postgres ? 2000 : 10_000) / shrink;
        const databaseBytes = () => postgres && Number(postgres.sql("SELECT pg_database_size(current_database())"));
        let bytes = databaseBytes() ?? 0;
        const gateway = await rig.gateway(await rig.controller(), { users, env: postgres?.env });
        const step = async (code: string, count: number, what: string) => {
          const trips = await roundTripsPerRun(gateway, () => runProgram(gateway, code, { connections: 8, count }));
          const before = bytes;
          bytes = databaseBytes() ?? folderMegabytes(gateway.dataFolder) * 1e6;
          const more = postgres ? `${trips} round trips` : `give or take ${figure(SEGMENT_BYTES / count)}`;
          return `${what}: ${figure((bytes - before) / count)} bytes, ${more}`;
        };
        const steps = [
          await step(ONE_CALL, users, "An account and its first run"),
          await step(ONE_CALL, 2 * users, "a run that reads"),
          await step(ONE_CHANGE, users, "a run with one change"),
        ];
        return [steps.join("; ")];
      }),
  };
}

/** A busy user's token and controller are cached, and those of users who take turns are not. */
function againstSled(name: string, users: number): Case {
  return {
    name: `one-call on PostgreSQL, ${name}`,
    target: "70% of sled's rate",
    measure: ({ seconds }) =>
      Rig.use(async (rig) => {
        const [controller, { env }] = [await rig.controller(), await database(rig)];
        const gateways = [await rig.gateway(controller, { env, users }), await rig.gateway(controller, { users })];
        for (const gateway of gateways) await runProgram(gateway, ONE_CALL, { connections: 4, count: users });
        const { ours, fastest, ratio } = await contest(gateways, controller, ONE_CALL, 4, seconds);
        return [
          `${figure(ours.rate)} runs/s against ${figure(fastest.rate)}, ${Math.round(100 * ratio)}%`,
          ratio >= 0.7,
        ];
      }),
  };
}

const STORES: Case[] = [
  againstSled("for one busy user", 1),
  againstSled("for 1,000 users taking turns", 1000),
  {
    name: "Round trips to PostgreSQL, for one busy user",
    target: "",
    measure: ({ seconds }) =>
      Rig.use(async (rig) => {
        const env = { ...(await database(rig)).env, ...MANY_CHANGES };
        const gateway = await rig.gateway(await rig.controller(), { env });
        const trips = async (code: string) => {
          await runProgram(gateway, code, { connections: 1, count: 20 });
          return roundTripsPerRun(gateway, () => runProgram(gateway, code, { connections: 1, seconds }));
        };
        return [`${await trips(ONE_CALL)} for a run that reads, ${await trips(ONE_CHANGE)} for one with a change`];
      }),
  },
  sizing("sled"),
  sizing("PostgreSQL"),
];

export const stores = (options: Options): Promise<void> => runCases("Stores", STORES, options);

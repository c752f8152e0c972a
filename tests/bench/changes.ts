// What reading before and after costs a change, and how an undo grows. SZMCP_BASELINE names a build to compare with.

import assert from "node:assert/strict";
import { BINARY, type DemoFacts, start } from "../clients/support/gateway.ts";
import { toolReply } from "./support/load.ts";
import { figure, row, runCases, table } from "./support/report.ts";
import { type Controller, type Options, Rig, type Running } from "./support/rig.ts";
import { peakMegabytes } from "./support/usage.ts";

interface Reply<Result> {
  result: Result;
  partial?: true;
  status?: string;
  run_id: string;
}

const ROUNDS = 3;
const CHANGE = 'call({ method: "PATCH", path: "/aps/" + mac, body: { description: input.text } })';
const READ_FIRST = `call("/aps/" + mac).then(() => ${CHANGE})`;
const oneByOne = (step: string) => `for (const mac of input.macs) await ${step}`;
const sideBySide = (step: string) => `await Promise.all(input.macs.map((mac) => ${step}))`;

const WAYS = {
  "One by one": oneByOne(CHANGE),
  "One by one, each read first by the program": oneByOne(READ_FIRST),
  "Side by side": sideBySide(CHANGE),
  "Side by side, each read first by the program": sideBySide(READ_FIRST),
};

/** `demo` makes its own account, so it also suits a build with another store format. */
async function demo(rig: Rig, controller: Controller, binary: string): Promise<Running> {
  const env = { SZ_USERNAME: controller.username, SZ_PASSWORD: controller.password };
  const words = ["demo", "--controller", controller.url, "--pin", controller.pin, "--access", "write"];
  const server = await start<DemoFacts>(words, { env, binary, prefix: ["taskset", "-c", "0"] });
  rig.defer(server.stop);
  return { name: binary, url: server.facts.url, tokens: [server.facts.token], pid: server.process.pid as number };
}

async function finish<Result>(gateway: Running, args: object): Promise<Reply<Result>> {
  let reply = await toolReply<Reply<Result>>(gateway, args);
  while (reply.status === "running") reply = await toolReply(gateway, { run_id: reply.run_id });
  assert.ok("result" in reply && !reply.partial, JSON.stringify(reply).slice(0, 2000));
  return reply;
}

async function macs(gateway: Running, count: number): Promise<string[]> {
  const all: string[] = [];
  for (let page = 1; all.length < count; page++) {
    const body = { page, limit: 1000, attributes: ["apMac"] };
    const code = 'return (await call("POST", "/query/ap", { body: input })).body.list.map((ap) => ap.apMac)';
    all.push(...(await finish<string[]>(gateway, { code, input: body })).result);
  }
  return all.slice(0, count);
}

/** The median seconds until the program returns, and until its reply arrives. */
async function timeChanges(gateway: Running, steps: string): Promise<[number, number]> {
  const input = { macs: await macs(gateway, 100), text: "" };
  const code = `const began = Date.now(); ${steps}; return (Date.now() - began) / 1000`;
  const program: number[] = [];
  const reply: number[] = [];
  // The first change fetches the Swagger document.
  await finish(gateway, { code, input: { macs: input.macs.slice(0, 1), text: "warm" } });
  for (let round = 0; round < ROUNDS; round++) {
    const started = performance.now();
    program.push((await finish<number>(gateway, { code, input: { ...input, text: `${started}` } })).result);
    reply.push((performance.now() - started) / 1000);
  }
  const median = (values: number[]) => values.toSorted((left, right) => left - right)[ROUNDS >> 1] as number;
  return [median(program), median(reply)];
}

function timeUndo(count: number) {
  return Rig.use(async (rig) => {
    const gateway = await demo(rig, await rig.controller(), BINARY);
    const input = { macs: await macs(gateway, count), text: "changed" };
    const run = await finish(gateway, { code: sideBySide(CHANGE), input, max_changes: count, background: true });
    const started = performance.now();
    const undone = finish<{ steps_done: number }>(gateway, { undo: run.run_id });
    const peak = await peakMegabytes(gateway.pid, undone);
    const seconds = (performance.now() - started) / 1000;
    assert.equal((await undone).result.steps_done, count);
    return { seconds, peak, text: `${figure(count)}: ${figure(seconds)} s, ${figure(peak)} MB` };
  });
}

export async function changes(options: Options): Promise<void> {
  const binaries = [BINARY, process.env.SZMCP_BASELINE].filter((binary) => binary !== undefined);
  table("100 changes on a 50 ms controller", "Program", "Program / reply, s", "The baseline's", "Ratio of the replies");
  for (const [name, steps] of Object.entries(WAYS).filter(([name]) => options.only.test(name))) {
    await Rig.use(async (rig) => {
      const controller = await rig.controller("--latency-ms", "50");
      const times = [];
      for (const binary of binaries) times.push(await timeChanges(await demo(rig, controller, binary), steps));
      const [own, baseline] = times;
      const ratio = own && baseline ? `${figure(own[1] / baseline[1])}x` : "";
      row(name, own?.map(figure).join(" / ") ?? "", baseline?.map(figure).join(" / ") ?? "", ratio);
    });
  }
  const measure = async ({ shrink }: Options): Promise<[string, boolean]> => {
    const tenth = await timeUndo(1000 / shrink);
    const whole = await timeUndo(10_000 / shrink);
    const growth = whole.seconds / tenth.seconds;
    return [`${tenth.text}; ${whole.text}; ${figure(growth)}x the time`, growth < 12 && whole.peak < 10 * tenth.peak];
  };
  await runCases("Undo", [{ name: "Undoing 10,000 changes", target: "linear time and memory", measure }], options);
}

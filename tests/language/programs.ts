// Runs collected and generated programs in Node, each as the body of an async function, and prints as JSON what each
// gave and which calls it made. `/*=*/` marks a last expression: Node is given `return` there, and the sandbox nothing.
// A comment that starts with `node:` holds the call that the sandbox should make for the program.

import { stripTypeScriptTypes } from "node:module";
import { COLLECTED } from "./collected.ts";
import { generate } from "./generate.ts";

const GENERATED = 750;
const LAST = "/*=*/";
const FOR_NODE = /\/\*node:(.*?)\*\//g;
const INPUT = { zone: "Depot", macs: ["a", "b"] };

async function run(code: string) {
  const calls: unknown[] = [];
  let open = 0;
  const call = (first: string | object, rest?: object) => {
    calls.push(JSON.parse(JSON.stringify(typeof first === "string" ? { ...rest, path: first } : first)));
    const reply = { ok: true, status: 200, body: calls.length };
    open++;
    return new Promise((resolve) => setImmediate(() => resolve(open-- && reply)));
  };
  Object.assign(globalThis, { call, input: structuredClone(INPUT), dryRun: false });
  const names = new Set(Object.keys(globalThis));
  const source = `(async () => {\n${code.replaceAll(LAST, "return ").replace(FOR_NODE, "$1")}\n})`;
  const end = await compile(source)().then(
    (result) => ({ result: result ?? null }),
    (error) => ({ error: error.name }),
  );
  do await new Promise(setImmediate);
  while (open > 0);
  for (const name of Object.keys(globalThis)) if (!names.has(name)) Reflect.deleteProperty(globalThis, name);
  return { code: code.replaceAll(LAST, "").replace(FOR_NODE, ""), calls, end };
}

/** A program that starts with `// ts` is TypeScript, even if it is valid JavaScript too. */
function compile(source: string): () => Promise<unknown> {
  const script = source.includes("\n// ts") ? stripTypeScriptTypes(source, { mode: "transform" }) : source;
  return new Function(`return ${script}`)();
}

console.log = () => {};
const runs = [];
for (const code of [...COLLECTED, ...Array.from({ length: GENERATED }, (_, seed) => generate(seed + 1))]) {
  runs.push(await run(code));
}
process.stdout.write(JSON.stringify({ input: INPUT, runs }));

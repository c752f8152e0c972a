// Valid programs that a rewriter could easily get wrong. `programs.ts` explains the marks.

const WIPE = 'call({ method: "DELETE", path: "/aps/1" })';

const UNCALLED = [
  `async function main() { await ${WIPE} }\n// main();\nconsole.log(await call("/aps"))`,
  `async function main() { await ${WIPE} }\nconst aps = await call("/aps")`,
  `async function main() { await ${WIPE} }\nfor (const mac of input.macs) call("/aps/" + mac)`,
  `async function main() { await ${WIPE} }\nif (!(await call("/aps")).ok) throw new Error("no APs")`,
  `async function rollback() { await ${WIPE} }\nconst jobs = input.macs.map((mac) => call("/aps/" + mac))`,
  `async function rollback() { await ${WIPE} }\nconst job = call("/aps")`,
  `async function rollback() { await ${WIPE} }\nconst get = (mac) => call("/" + mac), jobs = input.macs.map(get)`,
  `async function rollback() { await ${WIPE} }\nconst send = call, job = send("/aps")`,
  `async function rollback() { await ${WIPE} }\nconst api = { get: () => call("/aps") }, job = api.get()`,
  `async function rollback() { await ${WIPE} }\nclass Job { started = call("/aps") }\nconst job = new Job()`,
  `async function rollback() { await ${WIPE} }\nclass Job { static { call("/aps") } }`,
  `async function rollback() { await ${WIPE} }\nconst job = globalThis["call"]("/aps")`,
  `async function rollback() { await ${WIPE} }\nconst job = eval('call("/aps")')`,
  `const wipe = () => ${WIPE}\nconst shadow = (call) => call, job = shadow(call("/aps"))`,
  `const wipe = () => ${WIPE}\nawait call("/aps")\nif (input.zone) { wipe }\nreturn 1`,
  `const module = {}\nmodule.exports = () => ${WIPE}\nreturn Object.keys(module)`,
];

const NAMES = [
  "function f(dryRun) { var dryRun = dryRun ?? true; return dryRun }\n/*=*/f(true)",
  "function f() { var dryRun = dryRun ?? true; return dryRun }\n/*=*/f()",
  `var dryRun = dryRun ?? true\nif (!dryRun) await ${WIPE}\nreturn dryRun`,
  `const dryRun = dryRun ?? true\nif (!dryRun) await ${WIPE}`,
  "function f(input) { var input = input || 1; return input }\nreturn [f(2), f()]",
  "var input = [1]\nvar input = input.concat(2)\n/*=*/input",
  `const call = await ${WIPE}`,
  "const quota = () => 1\n{ const quota = quota() }",
  "(async () => {})();\nresult = 1\nall = 2\nreturn [result, all, typeof program, typeof started]",
  "const $kept = 1, $enum = 2\nreturn $kept + $enum",
  '"use strict"\nconst a = 1\nundeclared = a',
];

const ENDINGS = [
  `const fail = async () => { throw new RangeError() }\ntry { /*=*/fail() } catch { /*=*/${WIPE} }`,
  'const work = async () => { await call("/1"); return call("/3") }\ntry { /*=*/work() } finally { call("/2") }',
  'try { /*=*/await call("/1") } finally { await call("/2") }',
  `if (input.none) /*=*/${WIPE}\nelse /*=*/call("/aps")`,
  'await call("/0")\n{ first: call("/1"), call("/2") }\nreturn 1',
  'const a = 1\n/*=*/a, await call("/1"), 3',
  `/* For example:\n\`\`\`js\n${WIPE}\n\`\`\`\n*/\nreturn 1`,
  "return new Map([[1, 2]]).size\n// ```",
];

const ANGLES = [
  "// ts\nclass Ap {}\n/*=*/new Set<Ap>(input.macs).size",
  "// ts\nclass Ap {}\nreturn [new Map<string, Ap>([]).size, new Set<Ap | null> (input.macs).size]",
  "// ts\nclass Ap {}\n/*=*/input.macs.map<Ap>(String)",
  '// ts\n/*=*/(await call<zone>("/aps")).body',
  '// ts\n/*=*/(await call<"a">("/aps")).body',
  '// ts\nreturn [await call<Array<Date>>("/1"), await call<{ id: string }>("/2"), await call<null>("/3")]',
  "// ts\nconst tag = (parts) => parts[0]\nreturn tag<string>`a`",
  "const a = 1, B = 2, c = 0\nreturn [a<B>(c), a < B, B > (c)]",
  "const a = 1, c = 0\nreturn [a < Math.PI, a > (c)]",
  "const a = 1\nreturn [a < Infinity, 2 > (a)]",
  "const a = 1\nreturn [a < input.macs.length, 2 > (a)]",
  "const a = 1\nLIMIT = 5\nreturn [a < LIMIT, a > (0)]",
  "const a = 1, b = 2\nreturn [new Date < a, b > (a)]",
];

const TYPES = [
  "// ts\nfunction f() { return <T,>\n(a: T) => a }\nreturn typeof f()",
  "// ts\nconst f = (a: number)\n: number => a\n/*=*/f(1)",
  `// ts\ntype Send = (call: string) => void\nasync function rollback() { await ${WIPE} }\nconst job = call("/aps")`,
  "// ts\nenum Band { Low = 2, High = Low * 2, Top }\n/*=*/Band",
  "// ts\nclass A { constructor(public a = 1, private b?: number) {} }\n/*=*/new A(3, 4)",
  "// ts\nconst a = input as any\n;[1].length\n/*=*/a.none?.deep!.deeper ?? (1 + 2 as number) * 3",
];

export const COLLECTED = [...UNCALLED, ...NAMES, ...ENDINGS, ...ANGLES, ...TYPES];

// A thrown value as a message, with advice where the program reached for something that another runtime has.

import { host } from "../host.ts";
import { inspect } from "./inspect.ts";

const ADVICE: [names: string, advice: string][] = [
  ["process Deno Bun", "There is no environment or process. Pass values in as input, and return the result."],
  ["Buffer", "Use TextEncoder, TextDecoder, btoa, atob, Uint8Array.fromBase64 or toBase64."],
  ["XMLHttpRequest axios WebSocket Request Headers http https", "Reach the controller with call or paginate."],
  ["FormData Blob File", "Upload with call({method, path, files: {uploadFile: {name, content}}})."],
  ["fs __dirname __filename localStorage", "There are no files. Pass data in as input."],
  ["window document self global", "There is no page. The global object is globalThis."],
  ["module exports", "Return the result."],
  ["AbortController AbortSignal", "Each call has its own time limit."],
  ["print", "This tool takes JavaScript. Use console.log, or return the value."],
  ["True False None len range requests json", "This tool takes JavaScript, not Python."],
  ["ls pwd curl echo whoami cat", "This tool takes JavaScript, not shell commands."],
  ["GET POST PUT PATCH DELETE", 'This tool takes JavaScript, such as call({method: "GET", path: "/aps"}).'],
  [
    "sz api client codemode tools smartzone searchEndpoints listTags listEndpointsByTag getEndpointDetails",
    `The globals are ${host
      .primitives()
      .map(([name]) => name)
      .join(", ")}.`,
  ],
];

const ROWS =
  "If that is a whole reply, its rows are in .list for paginate, in .results for a search, and in .body " +
  "(often .body.list) for call.";

/** In place of QuickJS's bare "not a function". `stack` is as QuickJS made it. */
export function notAFunction(stack: string): string {
  const builtIn = /^ {4}at (\w+) \(native\)/.exec(stack)?.[1];
  if (builtIn) return `what was given to ${builtIn} is not a function`;
  const callees = host.callees(stack);
  if (callees.length === 0) return "not a function";
  const message = `${callees.join(" or ")} is not a function`;
  const methods = callees.map((callee) => /\.(\w+)$/.exec(callee)?.[1] ?? "");
  if (methods.some((name) => name in Array.prototype)) return `${message}. ${ROWS}`;
  return methods.includes("json") ? `${message}. What call gives has the parsed JSON in .body.` : message;
}

export function describe(thrown: unknown): string {
  if (typeof thrown === "string") return thrown;
  if (!(thrown instanceof Error)) return inspect(thrown);
  if (thrown instanceof TypeError && thrown.message.endsWith("is not iterable")) return `${thrown}. ${ROWS}`;
  const missing = thrown instanceof ReferenceError && /^(\w+) is not defined$/.exec(thrown.message)?.[1];
  const advice = missing && ADVICE.find(([names]) => names.split(" ").includes(missing))?.[1];
  return advice ? `${thrown}. ${advice}` : inspect(thrown);
}

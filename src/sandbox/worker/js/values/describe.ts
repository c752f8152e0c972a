// A thrown value as a message, with advice where the program reached for something that another runtime has.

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
  ["print", "Use console.log, or return the value."],
  [
    "sz api client codemode tools smartzone searchEndpoints listTags listEndpointsByTag getEndpointDetails",
    "The globals are call, paginate, search_endpoints, list_tags, list_endpoints_by_tag and get_endpoint_details.",
  ],
];

export function describe(thrown: unknown): string {
  if (typeof thrown === "string") return thrown;
  if (!(thrown instanceof Error)) return inspect(thrown);
  const missing = thrown instanceof ReferenceError && /^(\w+) is not defined$/.exec(thrown.message)?.[1];
  const advice = missing && ADVICE.find(([names]) => names.split(" ").includes(missing))?.[1];
  return advice ? `${thrown}. ${advice}` : inspect(thrown);
}

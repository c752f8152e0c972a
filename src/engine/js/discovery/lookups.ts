// The discovery primitives that have the last word on the gateway's answer.

import { askGateway } from "../caller.ts";
import { host } from "../host.ts";

/** A program tends to return only the results, so a doubt about them goes into the tool's reply too. */
export async function search_endpoints(query?: unknown): Promise<unknown> {
  const found = (await askGateway("search_endpoints", query)) as { warnings?: string[] };
  for (const warning of found.warnings ?? []) host.warn(warning);
  return found;
}

export async function get_endpoint_details(operation?: unknown): Promise<unknown> {
  return declareOnce(await askGateway("get_endpoint_details", operation));
}

/** Most queries take the same criteria, which a run's details then spell out once. */
const DECLARATION = /^type Criteria = .*$/m;

/** Each declaration, with the operation whose details gave it. */
const declared = new Map<string, string>();

function declareOnce(details: unknown): unknown {
  if (typeof details !== "string") return details;
  return details.replace(DECLARATION, (declaration) => {
    const operation = details.slice("// ".length, details.indexOf(" ("));
    const first = declared.getOrInsert(declaration, operation);
    return first === operation ? declaration : `// Criteria is as for ${first}. help("queries") explains it.`;
  });
}

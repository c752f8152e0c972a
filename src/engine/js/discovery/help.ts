// `help`: a guide to a topic, or for any other words the operations that fit them, in as little text as will do.

import { forCaller } from "../caller.ts";
import { host } from "../host.ts";
import { TOPICS } from "./topics.ts";

interface Operation {
  surface: string;
  method: string;
  path: string;
  summary: string;
}

/** The best operation gets its fields, and so do the others while the text stays this short. */
const OUTLINED_CHARACTERS = 900;
const NAMED = 5;
const SUMMARY_CHARACTERS = 70;
const INDEX = `Topics: ${Object.keys(TOPICS).join(", ")}. Other words find operations, as in help("set a syslog server").`;

function guide(words: string): string | undefined {
  const typed = words.toLowerCase();
  const spellings = [typed, `${typed}s`, `${typed}es`, typed.replace(/y$/, "ies")];
  return Object.entries(TOPICS).find(([topic]) => spellings.includes(topic))?.[1];
}

function named({ surface, method, path, summary }: Operation): string {
  const place = surface === "wsg" ? "" : ` (surface "${surface}")`;
  return `${method} ${path}${place}: ${summary.slice(0, SUMMARY_CHARACTERS)}`;
}

async function operationsFor(query: string): Promise<string> {
  const found = await host.ask("search_endpoints", JSON.stringify({ query, limit: NAMED }));
  const { results, warnings } = found as { results: Operation[]; warnings?: string[] };
  const hasPatch = (path: string) => results.some((other) => other.method === "PATCH" && other.path === path);
  const isAskedFor = ({ method }: Operation) => query.toUpperCase().startsWith(`${method} `);
  const [best, ...others] = results.filter((it) => it.method !== "PUT" || !hasPatch(it.path) || isAskedFor(it));
  if (!best) throw new Error(`No topic or operation fits "${query}". ${INDEX}`);
  const outline = (operation: Operation) =>
    host.ask("get_endpoint_details", JSON.stringify({ ...operation, format: "brief", about: query }));
  let text = [...(warnings ?? []), await outline(best)].join("\n");
  if (query.endsWith(best.path)) return text;
  for (const operation of others) {
    const outlined = `${text}\n${await outline(operation)}`;
    text = !warnings && outlined.length <= OUTLINED_CHARACTERS ? outlined : `${text}\n${named(operation)}`;
  }
  return text;
}

export function help(topic: unknown = ""): Promise<string> {
  return forCaller(async () => {
    if (typeof topic !== "string") throw new TypeError(`help takes text. ${INDEX}`);
    const words = topic.trim();
    return words ? (guide(words) ?? operationsFor(words)) : INDEX;
  });
}

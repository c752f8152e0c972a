// Runs builtins.ts in Node, and prints its results and its logs as JSON.

import { formatWithOptions } from "node:util";
import main from "./builtins.ts";

const logs: string[] = [];
console.log = (...values) =>
  logs.push(formatWithOptions({ breakLength: Infinity, compact: true, depth: 6 }, ...values));
process.stdout.write(JSON.stringify({ results: await main(), logs }));

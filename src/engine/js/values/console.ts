// The text of a `console` line, and the methods other than `log` and its synonyms.

import { inspect } from "./inspect.ts";

type Log = (...values: unknown[]) => void;

const MAX_TABLE_ROWS = 1000;

function text(value: unknown): string {
  return typeof value === "string" ? value : inspect(value);
}

function substitute(specifier: string, value: unknown): string {
  if (specifier === "%s") return text(value);
  if (specifier === "%c") return "";
  if (typeof value === "bigint" || typeof value === "symbol" || /o/i.test(specifier)) return inspect(value);
  if (specifier === "%j") return `${JSON.stringify(value)}`;
  if (specifier === "%i") return inspect(Number.parseInt(`${value}`, 10));
  return inspect(specifier === "%f" ? Number.parseFloat(`${value}`) : Number(value));
}

export function format(values: unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first !== "string" || !first.includes("%") || rest.length === 0) return values.map(text).join(" ");
  const filled = first.replace(/%[sdifjoOc%]/g, (specifier) => {
    if (specifier === "%%") return "%";
    return rest.length > 0 ? substitute(specifier, rest.shift()) : specifier;
  });
  return [filled, ...rest.map(text)].join(" ");
}

/** Cells are not padded: a model reads this, and pays for every space. */
function table(data: object, chosen?: string[]): string {
  const entries = data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data);
  const rows = entries
    .slice(0, MAX_TABLE_ROWS)
    .map(([index, row]): [unknown, Record<string, unknown>] => [index, Object(row) === row ? row : { Values: row }]);
  const columns = chosen ?? [...new Set(rows.flatMap(([, row]) => Object.keys(row)))];
  const lines = rows.map(([index, row]) => [
    text(index),
    ...columns.map((name) => (name in row ? text(row[name]) : "")),
  ]);
  const more = entries.length > rows.length ? [[`... ${entries.length - rows.length} more rows`]] : [];
  return [["(index)", ...columns], ...lines, ...more].map((cells) => cells.join(" | ")).join("\n");
}

const counts = new Map<string, number>();
const starts = new Map<string, number>();

export function methods(log: Log): object {
  const group: Log = (...label) => void (label.length > 0 && log(...label));
  const timeLog = (label = "default", ...values: unknown[]) => {
    const start = starts.get(label);
    log(
      start === undefined ? `No timer is named ${label}` : `${label}: ${(performance.now() - start).toFixed(1)}ms`,
      ...values,
    );
  };
  return {
    dir: (value: unknown) => log(inspect(value)),
    table: (data: unknown, columns?: string[]) => log(Object(data) === data ? table(data as object, columns) : data),
    assert(holds: unknown, ...values: unknown[]) {
      if (!holds) log(values.length > 0 ? `Assertion failed: ${format(values)}` : "Assertion failed");
    },
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void starts.set(label, performance.now()),
    timeLog,
    timeEnd(label = "default") {
      timeLog(label);
      starts.delete(label);
    },
    group,
    groupCollapsed: group,
    groupEnd() {},
    clear() {},
  };
}

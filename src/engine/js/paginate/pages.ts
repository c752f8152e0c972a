// One page of a list: how to ask for it in each paging style, and how to read each kind of reply.

import { call, type Reply, type Request } from "../call.ts";
import { lazy } from "../host.ts";
import { identityOf } from "./repeats.ts";

const encoder = lazy<typeof import("../values/encode.ts")>("encode.ts");
const url = lazy<typeof import("../web/url.ts")>("url.ts");

/** The most that a GET takes, and what clients commonly send in a query. */
const PAGE_SIZE = 1000;

type Members = Record<string, unknown>;

export interface Page {
  rows: unknown[];
  /** `totalCount`, which some Switch Manager lists use for the rows of this reply alone. */
  count?: number;
  /** `rawDataTotalCount`: the grand total of those lists, but elsewhere the total before any filter. */
  rawCount?: number;
  hasMore?: boolean;
  /** The reply is an array, with no sign of paging. */
  isBare: boolean;
}

function members(value: unknown, name: string): Members {
  if (value == null) return {};
  if (typeof value !== "object" || Array.isArray(value) || value instanceof Promise) {
    throw new TypeError(`paginate's ${name} must be an object.`);
  }
  return value as Members;
}

function queryOf(query: unknown): Members {
  if (!query || Object.getPrototypeOf(query) === Object.prototype) return members(query, "query");
  return members(
    encoder().queryObject(typeof query === "string" ? new (url().URLSearchParams)(query) : query),
    "query",
  );
}

export class Source {
  readonly method: string;
  readonly path: string;
  readonly isSwitch: boolean;
  readonly query: Members;
  /** The columns that tell one row from another. */
  readonly identity: string[];
  /** The statuses that the program says are no failure. */
  readonly expected: number[];
  readonly #fields: string[];
  /** Rows to a page. */
  size: number;
  /** The columns that the query asks for. Without any, it gets whole rows. */
  attributes: string[] | undefined;
  /** The columns that the program's own body names, unless `fields` has the last word. */
  readonly ownAttributes: string[] | undefined;
  readonly #request: Request;
  readonly #body: Members;

  constructor(request: Request, fields: string[] | undefined, max: number) {
    if (typeof request.path !== "string") throw new TypeError('paginate needs a path, as in paginate({path: "/aps"}).');
    const [path = "", ...inPath] = request.path.trim().split("?");
    const looksLikeQuery = request.body != null || /(^|\/)query(\/|$)/.test(path);
    this.method = `${request.method ?? (looksLikeQuery ? "POST" : "GET")}`.trim().toUpperCase();
    this.path = path;
    this.isSwitch = /switchm/i.test(`${request.surface} ${path}`);
    this.query = { ...queryOf(inPath.join("?") || undefined), ...queryOf(request.query) };
    this.#request = request;
    this.#body = members(typeof request.body === "string" ? JSON.parse(request.body) : request.body, "body");
    const asked = Math.floor(Number(this.#body.limit ?? this.query.listSize ?? this.query.limit));
    this.size = Math.min(asked >= 1 ? asked : PAGE_SIZE, this.method === "GET" ? PAGE_SIZE : Infinity, max);
    this.identity = identityOf(path);
    this.expected = [request.expect ?? []].flat() as number[];
    this.#fields = fields ?? [];
    const own = this.#body.attributes;
    const named = Array.isArray(own) && own.length > 0 && !own.includes("*") ? own : undefined;
    if (this.method === "POST" && (named || (fields && own === undefined))) {
      this.attributes = [...new Set([...(named ?? []), ...this.#fields, ...this.identity])];
      this.ownAttributes = fields ? undefined : named;
      this.#body = { ...this.#body, attributes: undefined };
    }
  }

  /** Some controllers answer a list of columns with rows that lack them, or that have only nulls. */
  lacksColumns({ rows, count }: Page): boolean {
    const isAlways = (name: string, value: unknown) => rows.every((row) => (row as Members | null)?.[name] === value);
    if (rows.length === 0) return Boolean(count);
    if (this.#fields.length === 0) return false;
    return this.#fields.some((name) => isAlways(name, undefined)) || this.#fields.every((name) => isAlways(name, null));
  }

  lacksIdentity({ rows }: Page): boolean {
    return this.identity.some((name) => rows.every((row) => (row as Members | null)?.[name] == null));
  }

  /**
   * Pages count from 1. `recoverable` are the statuses that the walk has an answer to, so they are not the run's
   * failures. `readOnly` makes the gateway refuse a request that would change something.
   */
  ask(page: number, recoverable: number[], withAttributes = true): Promise<Reply> {
    const { method, path, size } = this;
    const request = { ...this.#request, method, path, readOnly: true, expect: [...this.expected, ...recoverable] };
    const byPage = { page, limit: size };
    if (method !== "GET") {
      const attributes = (withAttributes && this.attributes) || this.#body.attributes;
      return call({ ...request, query: this.query, body: { ...this.#body, ...byPage, attributes } });
    }
    const byIndex = { index: (page - 1) * size, listSize: size };
    // Switch Manager's GETs use either style and do not say which, so they get both, in agreement.
    const alsoByPage = this.isSwitch || "page" in this.query || "limit" in this.query;
    return call({ ...request, query: { ...this.query, ...byIndex, ...(alsoByPage && byPage) } });
  }
}

function countOf(value: unknown): number | undefined {
  return Number.isInteger(value) && (value as number) >= 0 ? (value as number) : undefined;
}

/** The page in a reply, or else a reply that says why there is none. */
export function read(reply: Reply): Page | Reply {
  if (!reply.ok) return reply;
  const outer = Object(reply.body) as Members;
  if (outer.success === false) return { ...reply, ok: false };
  const inner = Object(outer.list === undefined ? (outer.data ?? outer) : outer) as Members;
  const member = (name: string) => inner[name] ?? outer[name];
  const [count, rawCount] = [countOf(member("totalCount")), countOf(member("rawDataTotalCount"))];
  const rows = Array.isArray(inner) ? inner : (inner.list ?? (count === 0 || inner.list === null ? [] : undefined));
  if (!Array.isArray(rows))
    return { ...reply, ok: false, message: "The reply has no list. Use call for this operation." };
  const hasMore = member("hasMore") as boolean | undefined;
  return {
    rows,
    count,
    rawCount,
    hasMore,
    isBare: Array.isArray(inner) && count === undefined && hasMore === undefined,
  };
}

export function isPage(outcome: Page | Reply): outcome is Page {
  return "rows" in outcome;
}

export function haveSameRows(one: Page, other: Page): boolean {
  const isSame = (row: unknown, index: number) => JSON.stringify(row) === JSON.stringify(other.rows[index]);
  return one.rows.length > 0 && one.rows.length === other.rows.length && one.rows.every(isSame);
}

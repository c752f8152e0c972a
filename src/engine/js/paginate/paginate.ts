// `paginate`: its arguments, its result, and what it tells the caller about rows that are missing.

import { type Reply, type Request, toRequest } from "../call.ts";
import { host, run } from "../host.ts";
import { Columns, undeclared } from "./fields.ts";
import { Source } from "./pages.ts";
import { Walk } from "./walk.ts";

interface Options {
  fields?: string[];
  max: number;
  subdomains?: boolean;
  onPage?: (rows: unknown[], progress: { page: number; totalCount: number | undefined }) => unknown;
}

interface Listing extends Partial<Reply> {
  ok: boolean;
  list: unknown[];
  totalCount: number | null;
  complete: boolean;
  /** It was read to its end, and is incomplete only in that it changed meanwhile. */
  changed?: true;
  failedPages?: object[];
  subdomains?: { id: string }[];
}

/** The results of probes, whose `expect` named the status that they were refused with. */
const expectedRefusals = new WeakSet<Listing>();

/** The options may follow the request or stand inside it. */
function parse(given: unknown[]): [Request, Options] {
  const { fields, max, onPage, subdomains, ...request } = Object(toRequest(given));
  const position = typeof given[0] !== "string" ? 1 : typeof given[1] === "string" ? 3 : 2;
  const options = { fields, max, onPage, subdomains, ...Object(given[position]) };
  const stranger = Object.keys(options).find((name) => !["fields", "max", "onPage", "subdomains"].includes(name));
  if (stranger) {
    throw new TypeError(
      `paginate has no option ${stranger}. It takes fields, max, onPage and subdomains; the page size is the request's own limit or listSize.`,
    );
  }
  const names = options.fields ?? undefined;
  if (
    names !== undefined &&
    !(Array.isArray(names) && names.length > 0 && names.every((name) => typeof name === "string"))
  ) {
    throw new TypeError('fields must be an array of column names, such as ["apMac", "status"].');
  }
  const most = Math.floor(Number(options.max ?? Infinity));
  if (!(most >= 1)) throw new TypeError("max must be a number of rows, 1 or more.");
  if (options.onPage != null && typeof options.onPage !== "function") throw new TypeError("onPage must be a function.");
  return [request, { fields: names, max: most, onPage: options.onPage, subdomains: options.subdomains }];
}

function explain({ status, error, message, hint, body }: Reply): object {
  const said = body as { message?: unknown; error?: { message?: unknown } } | null | undefined;
  return { status, error, message: message ?? said?.message ?? said?.error?.message, hint };
}

async function list(
  source: Source,
  { fields, max, onPage }: Options,
  warn: (sentence: string) => void,
): Promise<Listing> {
  const walk = new Walk(source, max);
  const columns = fields && new Columns(fields);
  // For when whole rows had to be read in place of the columns that the program's body names.
  const ownColumns = source.ownAttributes && new Columns(source.ownAttributes);
  const rows: unknown[] = [];
  await walk.run((found, page) => {
    const kept = (columns ?? (source.attributes ? undefined : ownColumns))?.pick(found) ?? found;
    if (onPage) return onPage(kept, { page, totalCount: walk.total });
    for (const row of kept) rows.push(row);
    return undefined;
  });
  const { failures, received, total } = walk;
  const unseen = received > 0 ? (columns?.unseen() ?? []) : [];
  const operation = { method: source.method, path: source.path, surface: source.isSwitch ? "switchm" : "wsg" };
  const unknown = unseen.length > 0 ? await undeclared(unseen, operation) : [];
  const empty = unseen.filter((name) => !unknown.includes(name));
  if (empty.length > 0) warn(`no row has a value for ${empty.join(" or ")}.`);
  const misnamed = unknown.length > 0 && `no row has ${unknown.join(" or ")}. ${columns?.offer(unknown)}`;
  const failed = failures.map(([page, reply]) => `${page} (${reply.error ?? reply.status})`).join(", ");
  const faults = [failed && `page ${failed} failed`, walk.shortfall, misnamed].filter(Boolean);
  const change = walk.changed ? ["the list changed while it was read, so a row may be missing or repeated"] : [];
  const reasons = [...faults, ...change].join("; ");
  const listing: Listing = {
    ok: !failed,
    list: rows,
    totalCount: total ?? null,
    complete: !reasons && !walk.reachedMax,
  };
  if (failed) listing.failedPages = failures.map(([page, reply]) => ({ page, ...explain(reply) }));
  if (walk.changed && faults.length === 0) listing.changed = true;
  if (reasons) {
    listing.message = `The list is incomplete, with ${received}${total === undefined ? "" : ` of ${total}`} rows: ${reasons}.`;
  }
  // With nothing to show, the caller gets the refusal as `call` would give it.
  const refusal = received === 0 ? failures[0]?.[1] : undefined;
  if (refusal && source.expected.includes(refusal.status)) {
    const probe = { ...listing, ...refusal };
    expectedRefusals.add(probe);
    return probe;
  }
  // A request that the gateway found faulty is not tried again, so the reply's failed calls lack its reason.
  if (listing.message) warn(refusal?.error === "invalid_request" ? `${refusal.message}` : listing.message);
  return refusal ? { ...listing, ...refusal } : listing;
}

/** For a caller that says in its own words what is missing. */
export function listQuietly(path: string, query: object, expect: number[] = []): Promise<Listing> {
  return list(new Source({ path, query, expect }, undefined, Infinity), { max: Infinity }, () => {});
}

/** `GET /rkszones` lists one domain's zones and gives no sign that there are other domains. */
export function listDomains(query: object, expect: number[]): Promise<Listing> {
  return listQuietly("/domains", { recursively: true, ...query }, expect);
}

/** A controller without domains answers 404. */
export function doubt({ complete, status, error }: Listing): string | undefined {
  if (complete || status === 404) return undefined;
  return `Zones in sub-domains are left out, and GET /domains (${error ?? status}) did not say if there are any.`;
}

function noteSubdomains(zones: Listing, domains: Listing): Listing {
  if (domains.list.length === 0) return { ...zones, message: doubt(domains) };
  const message =
    `Zones in ${domains.list.length} sub-domain(s) were left out. zones() lists them all, ` +
    "and so does the option {subdomains: true}.";
  const subdomains = (domains.list as { id: string; name: string }[]).map(({ id, name }) => ({ id, name }));
  return { ...zones, complete: false, subdomains, message };
}

/** `below` has the zones of each of `domains`. */
function join(top: Listing, below: Listing[], domains: Listing): Listing {
  const parts = [top, ...below];
  const message = parts.find((part) => !part.complete)?.message ?? doubt(domains);
  const failedPages = parts.flatMap((part) => part.failedPages ?? []);
  return {
    ok: failedPages.length === 0,
    list: parts.flatMap((part) => part.list),
    totalCount: message ? null : parts.reduce((sum, part) => sum + (part.totalCount ?? 0), 0),
    complete: !message,
    ...(failedPages.length > 0 && { failedPages }),
    ...(message && { message }),
  };
}

async function wholeList(given: unknown[]): Promise<Listing> {
  const [request, options] = parse(given);
  const source = new Source(request, options.fields, options.max);
  const warn = (sentence: string) => host.warn(`paginate ${source.method} ${source.path}: ${sentence}`);
  const listsZones = source.method === "GET" && /(^|\/)rkszones\/*$/i.test(source.path) && !source.query.domainId;
  if (options.subdomains && (!listsZones || options.onPage || options.max < Infinity)) {
    throw new TypeError("subdomains is for GET /rkszones without a domainId, and does not go with max or onPage.");
  }
  const top = await list(source, options, warn);
  if (!listsZones || !top.complete) return top;

  const domains = await listDomains({}, options.subdomains ? [404] : [403, 404]);
  const zonesOf = (domain: unknown) => {
    const query = { ...source.query, domainId: (domain as { id: string }).id };
    return list(new Source({ ...request, query }, options.fields, Infinity), options, () => {});
  };
  const zones = options.subdomains
    ? join(top, await Promise.all(domains.list.map(zonesOf)), domains)
    : noteSubdomains(top, domains);
  if (zones.message) warn(zones.message);
  return zones;
}

export async function paginate(...given: unknown[]): Promise<Listing> {
  const listing = await wholeList(given);
  // One that stopped at `max` has no message, and is as long as was meant.
  // One that only changed is the best there is: otherwise a busy network would never have a good export of its clients.
  if (!listing.complete && !listing.changed && !expectedRefusals.has(listing)) run.shortfall ??= listing.message;
  return listing;
}

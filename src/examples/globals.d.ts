// The globals of a code_mode program. Check a program against them with `"lib": ["esnext"]` and `"types": []`.

/** The wireless API, or Switch Manager. */
type Surface = "wsg" | "switchm";

/** What most lists hold. */
interface Named {
  id: string;
  name: string;
}

type QueryValue = string | number | boolean | null | undefined;

interface CallRequest {
  /** GET by default. */
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Relative to the surface, such as `/rkszones`. */
  path: string;
  /** "wsg" by default. */
  surface?: Surface;
  query?: Record<string, QueryValue | QueryValue[]> | URLSearchParams | string;
  body?: unknown;
  /** A multipart upload, by part. The members of `body` become the other parts. */
  files?: Record<string, { name?: string } & ({ content: string | Uint8Array } | { base64: string })>;
  /** Streams a successful reply to a file of this name, in place of `body`. */
  saveAs?: string;
  /** Statuses that are no failure of the run, such as `[403]` for a probe. `ok` is still false. */
  expect?: number[];
}

interface SavedFile {
  id: string;
  name: string;
  size: number;
  sha256: string;
  url: string;
  rows?: number;
  expires_at: string;
}

type CallError =
  | "network_error"
  | "invalid_host"
  | "invalid_credentials"
  | "untrusted_certificate"
  | "invalid_request"
  | "not_permitted"
  | "quota_exceeded"
  | "too_large";

interface CallSuccess<Body> {
  ok: true;
  status: number;
  body: Body;
  /** In a dry run, this was not sent. */
  planned?: true;
  /** With `saveAs`. */
  file?: SavedFile;
  hint?: string;
}

interface CallFailure {
  ok: false;
  /** 0 when the controller gave no answer. `error` and `message` then say why. */
  status: number;
  body?: unknown;
  error?: CallError;
  message?: string;
  hint?: string;
  retry_after?: number | string;
}

/** One request. It never throws for an HTTP or network failure. `Body` is your claim, and is not checked. */
declare function call<Body = unknown>(request: CallRequest | string): Promise<CallSuccess<Body> | CallFailure>;

/** Changes the fields in `body`, at any depth, and no others. It chooses PATCH or PUT, and never throws. */
declare function update(
  request: Pick<CallRequest, "path" | "surface" | "expect"> & { body: Record<string, unknown> },
): Promise<CallSuccess<unknown> | CallFailure>;

/** Each field that differs, by its dotted path. A list counts as one value. */
declare function diff(before: unknown, after: unknown): { field: string; from?: unknown; to?: unknown }[];

interface PaginateOptions<Row> {
  /** Keeps only these columns. */
  fields?: (keyof Row & string)[];
  max?: number;
  /** Gets each page in order. The rows are then not kept. */
  onPage?: (rows: Row[], progress: { page: number; totalCount: number | undefined }) => unknown;
  /** For `GET /rkszones`: also lists the zones of every sub-domain. */
  subdomains?: boolean;
}

interface Listing<Row> extends Partial<Omit<CallFailure, "ok">> {
  /** No page failed. */
  ok: boolean;
  list: Row[];
  totalCount: number | null;
  /** Every row was read. If not, `message` says why, unless `max` is the reason. */
  complete: boolean;
  /** It was read to its end, and is incomplete only in that it changed meanwhile. */
  changed?: true;
  failedPages?: { page: number; status: number; error?: CallError; message?: string; hint?: string }[];
  /** The domains whose zones were left out. */
  subdomains?: Named[];
}

/** A whole list, in any paging style. */
declare function paginate<Row = Named>(
  request: CallRequest | string,
  options?: PaginateOptions<NoInfer<Row>>,
): Promise<Listing<Row>>;

interface Zone extends Named {
  /** `null` where the controller does not list its domains. */
  domainId: string | null;
  /** The path of names, such as "Harbour Hotels / Harbour Resorts". */
  domain: string;
}

/**
 * Every zone, or those of a domain and its sub-domains. With `name`, the list has exactly one zone. Each option is a
 * name, a path or an id, and one that is unknown or ambiguous throws. So does `{ domain: undefined }` without a `name`.
 */
declare function zones(of: { name: string; domain?: string }): Promise<{ list: [Zone]; complete: true }>;
declare function zones(of?: { domain?: string }): Promise<{ list: Zone[]; complete: boolean; message?: string }>;

/** A short guide to a topic. Any other words give the operations that fit them, with their fields. */
declare function help(topic?: string): Promise<string>;

interface Endpoint {
  surface: Surface;
  method: string;
  path: string;
  operationId: string;
  summary: string;
  tag: string;
  changes: boolean;
}

interface Found<Result> {
  /** The total, before any limit. */
  count: number;
  results: Result[];
  warnings?: string[];
}

declare function search_endpoints(
  search: { query: string; tag?: string; surface?: Surface; limit?: number } | string,
): Promise<Found<Endpoint>>;

declare function list_tags(of?: {
  surface?: Surface;
}): Promise<Found<{ surface: Surface; tag: string; count: number }>>;

declare function list_endpoints_by_tag(
  of: { tag: string; surface?: Surface; limit?: number; offset?: number } | string,
): Promise<Found<Endpoint>>;

type EndpointName = ({ method?: string; path: string } | { operationId: string }) & { surface?: Surface };

declare function get_endpoint_details(
  of: EndpointName & { format: "typescript" | "brief"; about?: string },
): Promise<string>;
declare function get_endpoint_details(
  of: EndpointName & { format?: "json"; depth?: number },
): Promise<Endpoint & { notes?: string[]; parameters: object[]; requestBody?: object; responses: object }>;

declare function quota(): Promise<{
  daily_limit: number;
  used_today: number;
  remaining_today: number;
  monthly_limit: number;
  used_this_month: number;
  remaining_this_month: number;
  resets_at: string;
}>;

/** All the changes of one of the caller's runs, a page at a time. */
declare function activity(of: { run_id: string; offset?: number; limit?: number }): Promise<{
  run: Record<string, unknown>;
  results: Record<string, unknown>[];
  totalCount: number;
  next_offset?: number;
}>;
/** The caller's audit records, with the filters of the audit API, such as `{ since: "24h", changes: true }`. */
declare function activity(
  filter?: Record<string, string | number | boolean>,
): Promise<{ results: Record<string, unknown>[]; warnings?: string[] }>;

/** Keeps a value as a file: rows as CSV if `name` ends in .csv, and otherwise as JSON. */
declare function save(
  name: string,
  value: unknown,
): Promise<({ ok: true } & SavedFile) | { ok: false; error: CallError; message: string }>;

/** Adds rows to an export's file, or outside an export to rows.csv. It can be `onPage`. */
declare function emit(rows: unknown): Promise<unknown>;

declare function sleep(ms: number): Promise<void>;

/** The tool's `input` argument. The first parameter of an exported function gets it too, and can have a type. */
declare const input: unknown;
declare const dryRun: boolean;

// The web's built-ins that a program has.

declare const console: Record<
  "log" | "info" | "warn" | "error" | "debug" | "trace" | "table" | "dir" | "assert" | "count" | "time" | "timeEnd",
  (...values: unknown[]) => void
>;
declare const crypto: {
  getRandomValues<Values extends ArrayBufferView>(values: Values): Values;
  randomUUID(): string;
};
declare const performance: { now(): number };
declare function structuredClone<Value>(value: Value): Value;
declare function atob(base64: string): string;
declare function btoa(bytes: string): string;
declare function setTimeout(callback: () => void, ms?: number): number;
declare function setInterval(callback: () => void, ms?: number): number;
declare function setImmediate(callback: () => void): number;
declare function clearTimeout(id: number): void;
declare function clearInterval(id: number): void;
declare function queueMicrotask(callback: () => void): void;

declare class TextEncoder {
  encode(text?: string): Uint8Array;
}

declare class TextDecoder {
  constructor(encoding?: "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean });
  decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string;
}

declare class URLSearchParams {
  constructor(from?: string | Record<string, string> | Iterable<[string, string]>);
  get(name: string): string | null;
  getAll(name: string): string[];
  has(name: string): boolean;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string): void;
  sort(): void;
  [Symbol.iterator](): Iterator<[string, string]>;
}

declare class URL {
  constructor(url: string, base?: string | URL);
  href: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
  readonly origin: string;
  readonly searchParams: URLSearchParams;
}

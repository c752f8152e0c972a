// `URL` and `URLSearchParams`, over the `url` crate.

import { host } from "../host.ts";
import { NOT_PLAIN } from "../values/json.ts";

type Pair = [name: string, value: string];

const PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
];

const text = (value: unknown) => `${value}`.toWellFormed();
const parseQuery = (query: string) => host.parseQuery(query.replace(/^\?/, ""));
const parseUrl = (url: unknown, base: unknown) => host.parseUrl(text(url), base === undefined ? undefined : text(base));

/** Fills a URL's parameters from its query, and has them report each change. */
let attach: (parameters: URLSearchParams, query: string, onChange: (query: string) => void) => void;

function toPair(given: Iterable<unknown>): Pair {
  const pair = typeof given === "object" ? Array.from(given, text) : [];
  if (pair.length !== 2) throw new TypeError("Each query pair must be [name, value].");
  return pair as Pair;
}

export class URLSearchParams {
  #pairs: Pair[];
  #onChange?: (query: string) => void;

  static {
    attach = (parameters, query, onChange) => {
      parameters.#pairs = parseQuery(query);
      parameters.#onChange = onChange;
    };
  }

  constructor(from?: unknown) {
    if (typeof from !== "object" || from === null) this.#pairs = parseQuery(text(from ?? ""));
    else this.#pairs = Array.from(Symbol.iterator in from ? (from as Iterable<Pair>) : Object.entries(from), toPair);
  }

  #changed(): void {
    this.#onChange?.(this.toString());
  }

  #matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
    const [wanted, wantedValue] = [text(name), value === undefined ? undefined : text(value)];
    return (pair) => pair[0] === wanted && (wantedValue === undefined || pair[1] === wantedValue);
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: unknown): string | null {
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value);
  }

  has(name: unknown, value?: unknown): boolean {
    return this.#pairs.some(this.#matcher(name, value));
  }

  append(name: unknown, value: unknown): void {
    this.#pairs.push([text(name), text(value)]);
    this.#changed();
  }

  set(name: unknown, value: unknown): void {
    const matches = this.#matcher(name);
    const first = this.#pairs.findIndex(matches);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#pairs.splice(first < 0 ? this.size : first, 0, [text(name), text(value)]);
    this.#changed();
  }

  delete(name: unknown, value?: unknown): void {
    const matches = this.#matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#changed();
  }

  sort(): void {
    this.#pairs.sort(([left], [right]) => Number(left > right) - Number(left < right));
    this.#changed();
  }

  *entries(): Generator<Pair> {
    for (let index = 0; index < this.size; index++) yield [...(this.#pairs[index] as Pair)];
  }

  keys(): Iterable<string> {
    return this.entries().map(([name]) => name);
  }

  values(): Iterable<string> {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: string, name: string, all: this) => void, receiver?: unknown): void {
    for (const [name, value] of this) visit.call(receiver, value, name, this);
  }

  [Symbol.iterator](): Generator<Pair> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "URLSearchParams";
  }

  toString(): string {
    return this.#pairs.map((pair) => pair.map((part) => host.encodeQueryPart(part)).join("=")).join("&");
  }
}

NOT_PLAIN.push(URLSearchParams.prototype);

export class URL {
  #parts: Record<string, string> = {};
  #parameters = new URLSearchParams();

  static {
    for (const part of PARTS) {
      Object.defineProperty(URL.prototype, part, {
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#become(part === "href" ? value : host.changeUrl(`${this}`, part, text(value)));
        },
        enumerable: true,
        configurable: true,
      });
    }
  }

  constructor(url: unknown, base?: unknown) {
    this.#become(url, base);
  }

  static canParse(url: unknown, base?: unknown): boolean {
    return parseUrl(url, base) !== undefined;
  }

  static parse(url: unknown, base?: unknown): URL | null {
    return URL.canParse(url, base) ? new URL(url, base) : null;
  }

  #become(url: unknown, base?: unknown): void {
    const parts = parseUrl(url, base);
    if (!parts) throw new TypeError(`Invalid URL: ${text(url)}`);
    this.#parts = parts;
    attach(this.#parameters, parts.search ?? "", (query) => this.#become(host.changeUrl(`${this}`, "search", query)));
  }

  get searchParams(): URLSearchParams {
    return this.#parameters;
  }

  toString(): string {
    return this.#parts.href ?? "";
  }

  toJSON(): string {
    return `${this}`;
  }
}

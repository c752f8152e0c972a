// JSON for results and requests that hold more than plain data.

import { explained } from "./stack.ts";

type Convert = (value: unknown, key: string) => unknown;

/** An iterator can be read only once, and a result may be encoded twice. */
const drained = new WeakMap<object, unknown[]>();

/** An object lists the keys that are whole numbers first, and in rising order. This one keeps the map's order. */
function inOrder(map: Map<unknown, unknown>): object {
  const keys = Array.from(map.keys(), (key) => (typeof key === "symbol" ? key : `${key}`));
  const object = Object.fromEntries(map);
  return Reflect.ownKeys(object).every((key, at) => key === keys[at])
    ? object
    : new Proxy(object, { ownKeys: () => keys });
}

/** The JSON form of a value's top level. */
function simplify(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
  if (typeof value === "function") return `[Function: ${value.name || "anonymous"}]`;
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  if (value instanceof Map) {
    const keys = [...value.keys()];
    const areNames = keys.every((key) => Object(key) !== key) && new Set(keys.map(String)).size === keys.length;
    return areNames ? inOrder(value) : [...value];
  }
  if (value instanceof Error) {
    const { name, message, cause, errors } = explained(value) as AggregateError;
    return Object.assign({ name, message, cause, errors }, value);
  }
  if (value instanceof RegExp) return `${value}`;
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  if (isSearchParams(value)) return `${value}`;
  if (value instanceof Iterator) return drained.getOrInsertComputed(value, () => [...value]);
  const isList = value instanceof Set || ArrayBuffer.isView(value);
  return isList ? Array.from(value as Iterable<unknown>) : value;
}

function isSearchParams(value: unknown): value is Iterable<[string, string]> {
  return (value as { [Symbol.toStringTag]?: string } | null)?.[Symbol.toStringTag] === "URLSearchParams";
}

/** Converts each object once, since a cycle is known by identity. */
function remembering(convert: Convert): Convert {
  const converted = new Map<unknown, unknown>();
  return (value, key) => {
    if (typeof value !== "object") return convert(value, key);
    const simple = converted.get(value) ?? convert(value, key);
    if (simple !== value) converted.set(value, simple);
    return simple;
  };
}

export async function resultJson(result: unknown): Promise<string> {
  const convert = remembering(simplify);
  const settled = new Map<unknown, unknown>();
  for (let round = 0; ; round++) {
    const pending: Promise<unknown>[] = [];
    const ancestors: unknown[] = [];
    const json = JSON.stringify(result, function (this: unknown, key, member) {
      if (member instanceof Promise && !settled.has(member)) {
        const keep = (outcome: unknown) => settled.set(member, outcome);
        // A getter can make a new promise each time that it is read.
        if (round < 16) pending.push(member.then(keep, keep));
        return "[Promise]";
      }
      const awaited = member instanceof Promise ? settled.get(member) : member;
      const value = convert(awaited !== member && awaited?.toJSON ? awaited.toJSON() : awaited, key);
      if (typeof value !== "object" || value === null) return typeof value === "symbol" && !key ? String(value) : value;
      while (ancestors.length > 0 && ancestors.at(-1) !== this) ancestors.pop();
      if (ancestors.includes(value)) return "[Circular]";
      ancestors.push(value);
      return value;
    });
    if (pending.length === 0) return json ?? "null";
    await Promise.all(pending);
  }
}

/** A repeated name gets an array. */
export function queryObject(query: unknown): unknown {
  if (query instanceof Map) return Object.fromEntries(query);
  if (!isSearchParams(query)) return query;
  const groups = [...Map.groupBy(query, ([name]) => name)];
  return Object.fromEntries(
    groups.map(([name, all]) => [name, all.length > 1 ? all.map(([, one]) => one) : all[0]?.[1]]),
  );
}

/** What a member is, if JSON would drop it or write `null` for it. `value` is what its `toJSON` gave. */
function unwritable(holder: Record<string, unknown>, key: string, value: unknown): string | undefined {
  if (value instanceof Promise) return "a promise: await it first";
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  const isNumber = typeof value === "number" || value instanceof Number;
  if (isNumber && !Number.isFinite(Number(value))) return `${value}, which JSON cannot hold. Check how it was computed`;
  if (value === null && holder[key] instanceof Date) return "an invalid Date. Check the text that it was made from";
  if (value === undefined && Array.isArray(holder)) return "undefined, which JSON would turn into null";
  return undefined;
}

/** Leaves room in a refusal for the advice that follows the field's name. */
function abridged(field: string): string {
  return field.length > 120 ? `${field.slice(0, 60)}…${field.slice(-60)}` : field;
}

/** Throws where a result would make do: the controller must get what was meant, or nothing. */
export function requestJson(request: unknown): string {
  const convert = remembering((value, key) => {
    if (typeof value === "bigint") return JSON.rawJSON(`${value}`);
    if (key === "query" && isSearchParams(value)) return queryObject(value);
    const content = (value as { content?: unknown } | null)?.content;
    if (!(content instanceof Uint8Array || content instanceof ArrayBuffer)) return simplify(value);
    return { ...(value as object), content: undefined, base64: new Uint8Array(content as ArrayBuffer).toBase64() };
  });
  const fields = new Map<unknown, string>();
  const field = (holder: object, key: string) => {
    const outer = fields.get(holder);
    if (Array.isArray(holder)) return `${outer}[${key}]`;
    return outer ? `${outer}.${key}` : key;
  };
  const json = JSON.stringify(request, function (this: Record<string, unknown>, key, member) {
    const fault = unwritable(this, key, member);
    if (fault) throw new TypeError(`${abridged(field(this, key)) || "the request"} is ${fault}`);
    const value = convert(member, key);
    if (typeof value === "object") fields.set(value, field(this, key));
    return value;
  });
  return json ?? "null";
}

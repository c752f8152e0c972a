// A value on one line, in the notation of Node's console.

import { explained } from "./stack.ts";

const MAX_DEPTH = 6;
const MAX_ITEMS = 100;
/** More than the logs can hold, so that a huge value costs no more than a large one. */
const MAX_CHARACTERS = 60_000;

function quote(text: string): string {
  const mark = ["'", '"', "`"].find((candidate) => !text.includes(candidate)) ?? "'";
  const escaped = JSON.stringify(text.slice(0, MAX_CHARACTERS)).slice(1, -1).replaceAll('\\"', '"');
  return mark + escaped.replaceAll(mark, `\\${mark}`) + mark;
}

function primitive(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "function") return Object.is(value, -0) ? "-0" : String(value);
  return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]";
}

export function inspect(root: unknown): string {
  const ancestors: object[] = [];
  let room = MAX_CHARACTERS;

  function list<Item>(items: Iterable<Item>, total: number, limit: number, write: (item: Item) => string): string[] {
    const written: string[] = [];
    for (const item of items) {
      if (written.length >= limit || room <= 0) break;
      written.push(write(item));
    }
    const rest = total - written.length;
    return rest > 0 ? [...written, `... ${rest} more item${rest === 1 ? "" : "s"}`] : written;
  }

  function members(value: object, keys = Object.keys(value)): string[] {
    return list(keys, keys.length, keys.length, (key) => {
      const { get, value: member } = Object.getOwnPropertyDescriptor(value, key) ?? {};
      room -= key.length;
      return `${/^[A-Za-z_]\w*$/.test(key) ? key : quote(key)}: ${get ? "[Getter]" : show(member)}`;
    });
  }

  function container(value: object, name: string): string {
    const braces = (parts: string[]) => (parts.length > 0 ? `{ ${parts.join(", ")} }` : "{}");
    if (Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView))) {
      const items = value as unknown[];
      const parts = list(items, items.length, MAX_ITEMS, show);
      return `${name === "Array" ? "" : `${name}(${items.length}) `}${parts.length > 0 ? `[ ${parts.join(", ")} ]` : "[]"}`;
    }
    if (value instanceof Set) return `${name}(${value.size}) ${braces(list(value, value.size, MAX_ITEMS, show))}`;
    const pair = ([key, member]: [unknown, unknown]) => `${show(key)} => ${show(member)}`;
    if (value instanceof Map) return `${name}(${value.size}) ${braces(list(value, value.size, MAX_ITEMS, pair))}`;
    if (value instanceof Error) {
      const parts = members(
        explained(value),
        [...new Set([...Object.keys(value), ...("cause" in value ? ["cause"] : [])])].filter((key) => key !== "name"),
      );
      return parts.length > 0 ? `${value} ${braces(parts)}` : `${value}`;
    }
    if (value instanceof Promise) return "Promise { await it to see its value }";
    if (name === "URL" || name === "URLSearchParams") return `${name} { ${value} }`;
    return `${name === "Object" ? "" : `${name} `}${braces(members(value))}`;
  }

  function show(value: unknown): string {
    if (typeof value !== "object" || value === null) {
      const text = primitive(value);
      room -= text.length + 2;
      return text;
    }
    room -= 4;
    if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
    if (value instanceof RegExp) return `${value}`;
    if (ancestors.includes(value)) return "[Circular]";
    const name: string = Object.getPrototypeOf(value)?.constructor?.name || "Object";
    if (ancestors.length > MAX_DEPTH) return `[${name}]`;
    ancestors.push(value);
    const text = container(value, name);
    ancestors.pop();
    return text;
  }

  return show(root);
}

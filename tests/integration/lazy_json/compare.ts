// A program that does the same things to a reply's body and to `JSON.parse` of its text, and returns what it saw.

export type Row = Record<PropertyKey, unknown>;
export type Step = [action: number, row: number, key: string];

function attempt(action: () => unknown): unknown {
  try {
    return action();
  } catch (error) {
    return String(error);
  }
}

/** All that can be told of a value: key order, attributes, prototype, the sign of zero, each code unit. */
function dissect(value: unknown, above: unknown[] = []): unknown {
  if (typeof value === "string")
    return [
      "string",
      value
        .split("")
        .map((unit) => unit.charCodeAt(0))
        .join(),
    ];
  if (typeof value === "function") return "function";
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (above.includes(value)) return ["cycle", above.indexOf(value)];
  const members = Reflect.ownKeys(value).map((key) => {
    const { value: member, get, ...attributes } = Object.getOwnPropertyDescriptor(value, key) as PropertyDescriptor;
    return [dissect(key), attributes, typeof get, dissect(member, [...above, value])];
  });
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return [Array.isArray(value), isPlain, Object.isExtensible(value), members];
}

function keysIn(object: object): string[] {
  const keys = [];
  for (const key in object) keys.push(key);
  return keys;
}

function stringifyWithToJson(prototype: object, row: Row): string {
  Object.defineProperty(prototype, "toJSON", { value: (key: string) => key, configurable: true });
  try {
    return JSON.stringify(row);
  } finally {
    Reflect.deleteProperty(prototype, "toJSON");
  }
}

class Passing {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: lets a subclass put a private field on any object
    return target;
  }
}

class Stamped extends Passing {
  #stamp = 7;
  static read(target: object): number {
    return (target as Stamped).#stamp;
  }
}

const actions: ((row: Row, key: string) => unknown)[] = [
  // The first eight are those that a row's shortcuts serve, or must notice.
  (row) => Object.entries(row),
  (row) => Object.values(row).map((value) => (Array.isArray(value) ? value.push(1) : value)),
  (row) => JSON.stringify(row),
  (row) => stringifyWithToJson(Array.prototype, row),
  (row) => stringifyWithToJson(Object.prototype, row),
  (row) => JSON.stringify(Object.setPrototypeOf(row, { toJSON: () => 14 })),
  (row, key) => [Array.isArray(row[key]) && row[key].push(2), JSON.stringify(row)],
  (row, key) => row[key],
  (row, key) => [row[key], row.a, row[key], row.missing, row.toString === Object.prototype.toString],
  (row, key) => Array.from({ length: 80 }, () => row[key]).pop(),
  (row, key) => Object.is(row[key], Reflect.get(row, key)),
  (row, key) => Object.is(Object.getOwnPropertyDescriptor(row, key)?.value, row[key]),
  (row, key) => [key in row, Object.hasOwn(row, key), Object.prototype.propertyIsEnumerable.call(row, key)],
  (row, key) => Object.getOwnPropertyDescriptor(row, key),
  (row, key) => Reflect.set(row, key, 1),
  (row, key) => {
    row[key] = "assigned";
  },
  (row, key) => {
    if (Object.hasOwn(row, key)) (row[key] as Row).owner = row;
  },
  (row) => Reflect.set(row, Symbol.iterator, 1),
  (row, key) => delete row[key],
  (row, key) => Reflect.deleteProperty(row, key),
  (row, key) => void Object.defineProperty(row, key, { enumerable: false }),
  (row, key) => Reflect.defineProperty(row, key, { get: () => 2, configurable: true }),
  (row, key) => Reflect.defineProperty(row, key, { value: 3, writable: false }),
  (row) => void Object.freeze(row),
  (row) => void Object.seal(row),
  (row) => void Object.preventExtensions(row),
  (row) => [Object.isFrozen(row), Object.isSealed(row), Object.isExtensible(row)],
  (row) => Object.keys(row),
  (row) => Object.getOwnPropertyDescriptors(row),
  (row) => [Reflect.ownKeys(row), Object.getOwnPropertySymbols(row)],
  (row) => keysIn(row),
  (row, key) => {
    const seen = [];
    for (const each in row) seen.push(each, Reflect.deleteProperty(row, key));
    return seen;
  },
  (row) => ({ first: 1, ...row }),
  (row, key) => {
    const { [key]: taken, ...rest } = row;
    return [taken, rest];
  },
  (row) => Object.assign({}, row),
  (row, key) => void Object.assign(row, { [key]: 4, added: 5 }),
  (row, key) => JSON.stringify(row, [key, "a"], 1),
  (row) => [Array.isArray(row), row instanceof Object, Object.prototype.toString.call(row), `${row}`],
  (row) => Array.prototype.slice.call({ __proto__: row, length: 3 }),
  (row) => Reflect.get(row, "__proto__") === Object.prototype,
  (row) => Reflect.setPrototypeOf(row, null),
  (row, key) => {
    let receiver: unknown;
    const note = function (this: unknown) {
      receiver = this;
    };
    Object.setPrototypeOf(row, Object.defineProperty({ inherited: 6 }, key, { get: note, set: note }));
    return [Reflect.get(row, key, Math), receiver === Math, Reflect.set(row, key, 7), receiver === row, row.inherited];
  },
  (row, key) => Object.setPrototypeOf(row, new Proxy({}, { get: (_, name, self) => [name, self === row] }))[key],
  (row, key) => {
    const heir = Object.create(row);
    return [heir[key], key in heir, Reflect.set(heir, key, 8), keysIn(heir), heir];
  },
  (row, key) => Reflect.set({}, key, 9, row),
  (row, key) => {
    const proxy = new Proxy(row, {});
    return [proxy[key], Object.keys(proxy), Reflect.set(proxy, key, 10), Reflect.deleteProperty(proxy, "b")];
  },
  (row, key) => new Proxy(row, { get: () => 11, ownKeys: () => [key] })[key],
  (row) => Stamped.read(new Stamped(row)),
  (row) => [new WeakMap([[row, 12]]).get(row), new WeakRef(row).deref() === row],
  (row, key) => new Function("row", "a", `with (row) return [a, typeof missing, row[${JSON.stringify(key)}]]`)(row, 13),
];

export function observe(body: unknown, steps: Step[]): string {
  const rows = ((body as Row | null)?.list ?? []) as Row[];
  const seen = steps.map(([action, row, key]) =>
    dissect(attempt(() => actions[action % actions.length](rows[row % rows.length], key))),
  );
  return JSON.stringify([seen, dissect(body)]);
}

export default async function compare(): Promise<[string, string]> {
  const { call, input } = globalThis as unknown as {
    call(request: object): Promise<{ body: unknown }>;
    input: { text: string; steps: Step[] };
  };
  const { body } = await call({ path: "/rows" });
  let parsed: unknown = input.text || null;
  attempt(() => (parsed = JSON.parse(input.text)));
  return [observe(body, input.steps), observe(parsed, input.steps)];
}

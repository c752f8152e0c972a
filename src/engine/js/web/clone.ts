// `structuredClone`.

type View = new (buffer: unknown, offset: number, length: number) => object;

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef, Iterator];

function refuse(what: string): never {
  throw new DOMException(`${what} could not be cloned.`, "DataCloneError");
}

export function structuredClone(root: unknown): unknown {
  const copies = new Map<unknown, unknown>();

  /** A copy of what holds no other values, or else an empty one. */
  function shell(value: object): object {
    if (Array.isArray(value)) return new Array(value.length);
    if (Object.getPrototypeOf(value) === Object.prototype) return {};
    if (value instanceof Date) return new Date(value);
    if (value instanceof RegExp) return new RegExp(value);
    if (value instanceof Map) return new Map();
    if (value instanceof Set) return new Set();
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (ArrayBuffer.isView(value)) {
      const length = (value as Uint8Array).length ?? value.byteLength;
      return new (value.constructor as View)(clone(value.buffer), value.byteOffset, length);
    }
    if (value instanceof Error) return new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message);
    if ([Number, String, Boolean, BigInt].some((box) => value instanceof box)) return Object(value.valueOf());
    return UNCLONEABLE.some((type) => value instanceof type) ? refuse(Object.prototype.toString.call(value)) : {};
  }

  function clone(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol") refuse(`A ${typeof value}`);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const copy = shell(value);
    copies.set(value, copy);
    const define = (key: string, enumerable: boolean) =>
      Object.defineProperty(copy, key, {
        value: clone(Reflect.get(value, key)),
        enumerable,
        writable: true,
        configurable: true,
      });
    if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
      const [from, to] = [value, copy] as [Record<string, unknown>, Record<string, unknown>];
      for (const key of Object.keys(from)) {
        if (key === "__proto__") define(key, true);
        else to[key] = clone(from[key]);
      }
    } else if (copy instanceof Map) {
      for (const [key, member] of value as typeof copy) copy.set(clone(key), clone(member));
    } else if (copy instanceof Set) {
      for (const member of value as typeof copy) copy.add(clone(member));
    } else if (copy instanceof Error) {
      for (const key of ["stack", "cause"]) if (key in value) define(key, false);
    }
    return copy;
  }

  return clone(root);
}

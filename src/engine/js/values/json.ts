// The quick way to JSON, for values that `JSON.stringify` already gets right.

const { stringify } = JSON;
const { set, deleteProperty } = Reflect;

/** Prototypes of what `JSON.stringify` would silently turn into `{}` or drop. */
export const NOT_PLAIN: object[] = [
  Map.prototype,
  Set.prototype,
  Error.prototype,
  Promise.prototype,
  RegExp.prototype,
  Function.prototype,
  Iterator.prototype,
  ArrayBuffer.prototype,
  Object.getPrototypeOf(Uint8Array.prototype),
];

function trip(): never {
  throw undefined;
}

/**
 * Nothing if the value needs `encode.ts`. Walking it to find out would cost more than writing it, so for the length
 * of the call those prototypes have a `toJSON` that throws, as a cycle or a BigInt does anyway.
 */
export function plainJson(value: unknown): string | undefined {
  const type = typeof value;
  if (type === "string" || type === "number" || type === "boolean" || value == null) return stringify(value ?? null);
  let armed = 0;
  try {
    for (; armed < NOT_PLAIN.length; armed++) {
      const prototype = NOT_PLAIN[armed] as object;
      if ("toJSON" in prototype || !set(prototype, "toJSON", trip)) return undefined;
    }
    return stringify(value);
  } catch {
    return undefined;
  } finally {
    while (armed > 0) deleteProperty(NOT_PLAIN[--armed] as object, "toJSON");
  }
}

// `crypto`: random values from the system.

import { host } from "../host.ts";

const MAX_BYTES = 65_536;

export const crypto = {
  getRandomValues(array: unknown): unknown {
    if (!ArrayBuffer.isView(array) || /Float|DataView/.test(Object.prototype.toString.call(array))) {
      throw new DOMException(
        "getRandomValues takes an integer typed array, such as a Uint8Array.",
        "TypeMismatchError",
      );
    }
    if (array.byteLength > MAX_BYTES) {
      throw new DOMException("getRandomValues fills at most 65,536 bytes at a time.", "QuotaExceededError");
    }
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(host.randomBytes(array.byteLength));
    return array;
  },

  randomUUID(): string {
    const bytes = host.randomBytes(16);
    bytes[6] = ((bytes[6] ?? 0) & 0x0f) | 0x40;
    bytes[8] = ((bytes[8] ?? 0) & 0x3f) | 0x80;
    return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },

  get subtle(): never {
    throw new TypeError("crypto.subtle is not available. crypto has getRandomValues and randomUUID.");
  },
};

// `TextEncoder` and `TextDecoder`, for UTF-8.

import { host } from "../host.ts";

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array {
    return host.encodeUtf8(`${text}`.toWellFormed());
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, target.length);
    while (((bytes[written] ?? 0) & 0xc0) === 0x80) written--;
    const fitting = bytes.subarray(0, written);
    target.set(fitting);
    return { read: host.decodeUtf8(fitting.toBase64(), false)[0].length, written };
  }
}

function bytesOf(data: unknown): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError("decode takes a Uint8Array or an ArrayBuffer.");
}

export class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #held = new Uint8Array();
  #hasBegun = false;

  constructor(label = "utf-8", options: { fatal?: unknown; ignoreBOM?: unknown } = {}) {
    if (!/^\s*utf-?8\s*$/i.test(label)) throw new RangeError(`The encoding ${label} is not supported here. Use utf-8.`);
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
  }

  decode(data: unknown = new Uint8Array(), options: { stream?: unknown } = {}): string {
    const [fresh, stream] = [bytesOf(data), Boolean(options.stream)];
    const bytes = new Uint8Array(this.#held.length + fresh.length);
    bytes.set(this.#held);
    bytes.set(fresh, this.#held.length);
    const [text, isValid, held] = host.decodeUtf8(bytes.toBase64(), stream);
    const dropsMark = !this.ignoreBOM && !this.#hasBegun && text.startsWith("\ufeff");
    this.#held = bytes.slice(bytes.length - held);
    this.#hasBegun = stream && (this.#hasBegun || text !== "");
    if (this.fatal && !isValid) throw new TypeError("The data is not valid UTF-8.");
    return dropsMark ? text.slice(1) : text;
  }
}

// Replaces the locale methods, whose arguments QuickJS ignores.

import { host } from "./host.ts";

const { stringify } = JSON;

export function settings(locales: unknown, options: unknown, method?: string): string {
  if (locales === undefined && options === undefined && method === undefined) return "{}";
  return stringify({ ...(options as object), locale: Array.isArray(locales) ? locales[0] : locales, method });
}

export function formatNumber(chosen: string, number: number | bigint): string {
  return host.formatNumber(chosen, Object.is(number, -0) ? "-0" : `${number}`);
}

String.prototype.localeCompare = function (this: unknown, other: unknown, locales?: unknown, options?: unknown) {
  return host.compare(settings(locales, options), `${this}`, `${other}`);
};

for (const prototype of [Number.prototype, BigInt.prototype]) {
  prototype.toLocaleString = function (this: number, locales?: unknown, options?: unknown) {
    return formatNumber(settings(locales, options), this.valueOf());
  };
}

for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"] as const) {
  Date.prototype[method] = function (this: Date, locales?: unknown, options?: unknown) {
    const time = this.getTime();
    return Number.isNaN(time) ? "Invalid Date" : host.formatDate(settings(locales, options, method), time);
  };
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  prototype.toLocaleString = function (this: (number | undefined)[], locales?: string, options?: object) {
    return Array.from(this, (item) => item?.toLocaleString(locales, options)).join();
  };
}

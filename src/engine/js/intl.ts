// `Intl`: three thin covers of the locale methods. Like the real ones, they work with or without `new`.

import { host } from "./host.ts";
import { formatNumber, settings } from "./locale.ts";

function unsupported(what: string): () => never {
  return function refuse() {
    throw new TypeError(
      `${what} is not supported here. Intl has format for NumberFormat and DateTimeFormat, and compare for Collator.`,
    );
  };
}

function resolved(chosen: string, defaults: object = {}): object {
  return { locale: "en-US", ...defaults, ...JSON.parse(chosen) };
}

function Collator(locales?: unknown, options?: unknown): object {
  const chosen = settings(locales, options);
  host.compare(chosen, "", "");
  return {
    compare: (left: unknown, right: unknown) => host.compare(chosen, `${left}`, `${right}`),
    resolvedOptions: () => resolved(chosen),
  };
}

function NumberFormat(locales?: unknown, options?: unknown): object {
  const chosen = settings(locales, options);
  formatNumber(chosen, 0);
  return {
    format: (value: unknown) => formatNumber(chosen, typeof value === "bigint" ? value : Number(value)),
    formatToParts: unsupported("NumberFormat's formatToParts"),
    formatRange: unsupported("formatRange"),
    resolvedOptions: () => resolved(chosen),
  };
}

function DateTimeFormat(locales?: unknown, options?: unknown): object {
  const chosen = settings(locales, options);
  host.formatDate(chosen, Date.now());
  return {
    format: (date: unknown = Date.now()) => host.formatDate(chosen, Number(date)),
    formatToParts: (date: unknown = Date.now()) =>
      host.dateParts(chosen, Number(date)).map(([type, value]) => ({ type, value })),
    formatRange: unsupported("formatRange"),
    resolvedOptions: () => resolved(chosen, { timeZone: "UTC" }),
  };
}

const others = [
  "RelativeTimeFormat",
  "ListFormat",
  "PluralRules",
  "DurationFormat",
  "DisplayNames",
  "Segmenter",
  "Locale",
];

const intl = {
  Collator,
  NumberFormat,
  DateTimeFormat,
  ...Object.fromEntries(others.map((name) => [name, unsupported(`Intl.${name}`)])),
};

export { intl as Intl };

// Sorts a long array with one call of the comparator for each item, in place of a dozen or more.
//
// Most comparators subtract or collate one expression of their two arguments, and some go on with `||`. Those keys are
// guessed from the source and sorted natively, and the comparator then checks each pair of neighbours.

import { host } from "./host.ts";
import { settings } from "./locale.ts";

type Compare = (left: unknown, right: unknown) => number;

const COMPARATOR = /^(?:function)?\((\w+),(\w+)\)(?:=>)?(?:\{[;0]*return\b)?(.+?);?\}?$/;
const OR_ELSE = /\|\|(?![^(]*\))/;
const TERM = /^([^-]+?)(?:-.+|\.localeCompare\((.+)\))$/;
const NOT_VARIABLES = /(?<!\.)\.\w+|"[\w-]*"|'[\w-]*'|[{,]\w+:|\$\{|\b\d\w*/g;

/** A key is evaluated outside the program's scope, where a helper named `call` would be the primitive. */
const HARMLESS = "undefined null true false new Number String Date Math parseInt parseFloat".split(" ");

const variables = (code: string): string[] => code.replace(NOT_VARIABLES, " ").match(/[\w$\x80-\uffff]+/g) ?? [];

/** The positions of the items by one key. */
function orderBy(term: string, first: string, second: string, items: unknown[]): Uint32Array | undefined {
  const [, key, collation] = TERM.exec(term) ?? [];
  if (key === undefined) return undefined;
  const descends = variables(key).includes(second);
  const ofItem = (code: string) => Function(first, `var ${second}=${first};return ${code}`) as (item: unknown) => never;
  if (collation === undefined) return host.orderNumbers(items.map(ofItem(`(${key})-0`)), descends);
  const [, locales, options] = ofItem(`[${collation}]`)(items[0]) as unknown[];
  return host.orderTexts(settings(locales, options), items.map(ofItem(key)), descends);
}

function guessOrder(items: unknown[], compare: Compare): ArrayLike<number> | undefined {
  const source = `${compare}`.slice(0, 500).replace(/\s*([^\w\s])\s*/g, "$1");
  const [, first = "", second = "", body] = COMPARATOR.exec(source) ?? [];
  if (!body || !variables(body).every((name) => [first, second, ...HARMLESS].includes(name))) return undefined;
  let order: Uint32Array | undefined;
  // Each sort is stable, so the last key goes first.
  for (const term of body.split(OR_ELSE).reverse()) {
    const earlier = order;
    order = orderBy(term, first, second, earlier ? Array.from(earlier, (at) => items[at]) : items);
    if (!order) return undefined;
    if (earlier) order = order.map((at) => earlier[at] as number);
  }
  return order;
}

/** False if nothing was done. */
export function sortByKey(items: unknown[], compare: Compare): boolean {
  let order: ArrayLike<number> | undefined;
  try {
    // Holes and `undefined` go last, whatever the comparator says.
    order = items.includes(undefined) ? undefined : guessOrder(items, compare);
  } catch {
    // The guess is no expression, or the comparator is about to throw the same.
  }
  if (!order) return false;
  for (let at = 1; at < order.length; at++) {
    const earlier = order[at - 1] as number;
    const later = order[at] as number;
    if ((+compare(items[earlier], items[later]) || earlier - later) > 0) return false;
  }
  const unsorted = items.slice();
  for (let at = 0; at < order.length; at++) items[at] = unsorted[order[at] as number];
  return true;
}

// Sorts a long array with one call of the comparator for each item, in place of a dozen or more.
//
// Most comparators subtract or collate one expression of their two arguments. That key is guessed from the source,
// the keys are sorted natively, and the comparator then checks each pair of neighbours. A wrong guess costs time only.

import { host } from "./host.ts";
import { settings } from "./locale.ts";

type Compare = (left: unknown, right: unknown) => number;

const COMPARATOR = /^(?:function)?\((\w+),(\w+)\)(?:=>)?(?:\{[;0]*return\b)?([^-]+?)(?:-|\.localeCompare\((.+)\))/;

/** The positions of the items, by the key that the comparator seems to use. */
function guessOrder(items: unknown[], compare: Compare): ArrayLike<number> | undefined {
  const source = `${compare}`.slice(0, 500).replace(/\s*([^\w\s])\s*/g, "$1");
  const [, first, second, key, collation] = COMPARATOR.exec(source) ?? [];
  if (first === undefined || second === undefined || key === undefined) return undefined;
  const descends = key.replace(/\.\w+/g, "").split(/\W+/).includes(second);
  const ofItem = (text: string) =>
    Function(first, `var ${second} = ${first}; return ${text}`) as (item: unknown) => never;
  if (collation === undefined) return host.orderNumbers(items.map(ofItem(`(${key}) - 0`)), descends);
  const [, locales, options] = ofItem(`[${collation}]`)(items[0]) as unknown[];
  return host.orderTexts(settings(locales, options), items.map(ofItem(key)), descends);
}

/** False if nothing was done. */
export function sortByKey(items: unknown[], compare: Compare): boolean {
  let order: ArrayLike<number> | undefined;
  try {
    // Holes and `undefined` go last, whatever the comparator says.
    order = items.includes(undefined) ? undefined : guessOrder(items, compare);
  } catch {
    // The key uses the program's own variables, or the comparator is about to throw the same.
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

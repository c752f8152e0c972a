// Notices rows that come twice, which is the only sign that a list shifted between pages while its total stayed.

/** The columns that tell rows apart, in the lists that have no `id`. */
const IDENTITIES: [path: RegExp, columns: string[]][] = [
  [/(^|\/)query\/ap\/*$/i, ["apMac"]],
  [/(^|\/)aps\/*$/i, ["mac"]],
  [/(^|\/)query\/client\/*$/i, ["clientMac"]],
  [/(^|\/)query\/historicalclient\/*$/i, ["clientMac", "sessionStartTime"]],
  [/(^|\/)query\/wlan\/*$/i, ["zoneId", "wlanId"]],
  [/(^|\/)query\/dpsk\/*$/i, ["key"]],
  [/(^|\/)query\/roguesInfoList\/*$/i, ["rogueMac"]],
];

/** Most other lists have an `id`, but in some it is unique only within a zone or a switch. */
const GUESS = ["id"];

/** Keeps the memory of a long `onPage` walk bounded. A row that shifts tends to land near where it was. */
const MAX_REMEMBERED = 100_000;

type Row = Record<string, unknown> | null;

export function identityOf(path: string): string[] {
  return IDENTITIES.find(([pattern]) => pattern.test(path))?.[1] ?? GUESS;
}

export class Repeats {
  count = 0;
  /** Each key, with its row's place in the walk. Absent once the columns have proved to be no identity. */
  #places: Map<unknown, number> | undefined = new Map();
  #next = 0;
  readonly #identity: string[];

  constructor(identity: string[]) {
    this.#identity = identity;
  }

  /** A page's rows, without those that an earlier page had. */
  drop(rows: unknown[]): unknown[] {
    const places = this.#places;
    if (!places) return rows;
    if (places.size > MAX_REMEMBERED) places.clear();
    const [column = "", second] = this.#identity;
    const start = this.#next;
    const repeated = new Set<number>();
    this.#next += rows.length;
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index] as Row;
      const key = row?.[column];
      if (key == null || key === "[masked]") continue;
      const place = places.getOrInsert(second ? `${key} ${row?.[second]}` : key, start + index);
      if (place < start) {
        repeated.add(index);
      } else if (place < start + index && this.#identity === GUESS) {
        // One page is one moment, so rows that are alike within it are alike by right.
        this.#places = undefined;
        return rows;
      }
    }
    this.count += repeated.size;
    return repeated.size === 0 ? rows : rows.filter((_, index) => !repeated.has(index));
  }
}

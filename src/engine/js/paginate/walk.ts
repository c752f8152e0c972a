// Walks a list's pages in order, reading ahead once the total is known, and keeps account of what it missed.
//
// `hasMore` is wrong in both directions on real controllers, so it prompts a look at one more page but never ends a
// walk.

import type { Reply } from "../call.ts";
import { host } from "../host.ts";
import { haveSameRows, isPage, type Page, read, type Source } from "./pages.ts";
import { abandon, inTime, NO_ANSWER } from "./patience.ts";
import { Repeats } from "./repeats.ts";
import { PASSING, pauseBeforeRetry } from "./retry.ts";

/** What the gateway lets one user have in flight. It also bounds the pages held in memory. */
const READ_AHEAD = 10;
const MAX_FAILURES_IN_A_ROW = 5;
/** Of the time left when the walk begins, the part kept for the rest of the program. */
const RESERVE = 0.1;
/** The share of a list whose total moved that its changes can explain the absence of. */
const CHURN = 0.02;
/** How a controller may refuse a list of columns. */
const REFUSALS = [400, 422, 500];
const TIME_IS_UP = "the run's time was nearly up. Filter the query, or keep fewer columns with fields";

type Take = (rows: unknown[], page: number) => unknown;

export class Walk {
  received = 0;
  total: number | undefined;
  readonly failures: [page: number, reply: Reply][] = [];
  /** Why rows may be missing, apart from failed pages and `max`. */
  shortfall: string | undefined;
  reachedMax = false;
  /** Rows came, went or moved between pages, as clients do on any live network. */
  changed = false;

  readonly #source: Source;
  readonly #max: number;
  readonly #repeats: Repeats;
  readonly #reserveMs = host.millisecondsLeft() * RESERVE;
  readonly #ahead: Promise<Page | Reply>[] = [];
  #asked = 0;
  #fastestMs = Infinity;
  #slowestMs = 0;
  #slowestTakeMs = 0;
  #previous: Page | undefined;
  #isPagingProven = false;
  #hasTotalMoved = false;
  /** The place in the list of the last row that came. */
  #reach = 0;
  /** Which member of a reply is the list's total, once that is known. */
  #totalIn: "count" | "rawCount" | undefined;

  constructor(source: Source, max: number) {
    this.#source = source;
    this.#max = max;
    this.#repeats = new Repeats(source.identity);
  }

  async run(take: Take): Promise<void> {
    try {
      await this.#walk(take);
    } finally {
      this.#ahead.forEach(abandon);
    }
    if (this.failures.length > 0 || this.reachedMax || this.shortfall) return;
    const repeated = this.#repeats.count;
    // A total that the pages ran past says nothing of the rows that they skipped.
    if (this.total !== undefined && !this.#hasTotalMoved) this.total = Math.max(this.total, this.#reach);
    // Without a total, each row that came twice is taken to have displaced another.
    this.total = Math.max(this.total ?? this.received + repeated, this.received);
    const expected = this.#hasTotalMoved ? this.total * (1 - CHURN) : this.total;
    if (this.received >= expected) return;
    this.shortfall =
      repeated > 0
        ? `${repeated} rows came twice in place of others. Sort by a column that does not change, with sortInfo`
        : "the controller sent fewer rows than its total";
  }

  async #walk(take: Take): Promise<void> {
    for (let number = 1, failuresInARow = 0; ; number++) {
      this.#readAhead(failuresInARow > 0 ? number : Math.max(number, this.#lastPage()));
      const next = this.#ahead.shift();
      if (!next || (number > 1 && host.millisecondsLeft() < this.#reserveMs + this.#slowestTakeMs)) {
        if (next) this.#ahead.push(next);
        this.shortfall = TIME_IS_UP;
        return;
      }
      let page = await this.#inTime(next);
      if (!isPage(page)) page = await this.#retry(number, page);
      if (isPage(page)) {
        failuresInARow = 0;
        if (!(await this.#accept(page, number, take))) return;
      } else {
        this.failures.push([number, page]);
        // One bad record can fail its page for ever, the first included.
        const mayGoOn = this.total === undefined ? number === 1 && page.status === 500 : number < this.#lastPage();
        if (!mayGoOn || ++failuresInARow === MAX_FAILURES_IN_A_ROW) return;
      }
    }
  }

  /** Pages are retried one at a time and in order, so a controller that is struggling gets no second burst. */
  async #retry(number: number, failure: Reply): Promise<Page | Reply> {
    const pauseMs = pauseBeforeRetry(failure);
    if (pauseMs === undefined || failure === NO_ANSWER || this.#source.expected.includes(failure.status))
      return failure;
    if (host.millisecondsLeft() < this.#reserveMs * 1.25 + pauseMs) {
      this.shortfall = "the run had too little time left to wait and ask again";
      return failure;
    }
    await new Promise<void>((resolve) => host.setTimer(resolve, pauseMs));
    return this.#inTime(this.#fetch(number, []));
  }

  /** Gives up a little before the reserve, which leaves time to take the pages that came after a stalled one. */
  async #inTime<Value>(reading: Promise<Value>): Promise<Value | Reply> {
    const outcome = await inTime(reading, this.#reserveMs * 1.25);
    if (outcome === NO_ANSWER) this.shortfall = TIME_IS_UP;
    return outcome;
  }

  #lastPage(): number {
    return Math.ceil(
      Math.min(this.total ?? 0, this.#max + this.failures.length * this.#source.size) / this.#source.size,
    );
  }

  #readAhead(last: number): void {
    while (this.#asked < last && this.#ahead.length < READ_AHEAD) {
      // A controller may serve the pages in flight one after another.
      const neededMs = Math.max(this.#slowestMs * 1.5, this.#fastestMs * (this.#ahead.length + 1));
      if (this.#asked > 0 && host.millisecondsLeft() < this.#reserveMs + neededMs) return;
      this.#ahead.push(this.#fetch(++this.#asked, PASSING));
    }
  }

  async #fetch(number: number, recoverable: number[]): Promise<Page | Reply> {
    const source = this.#source;
    const start = performance.now();
    const triesColumns = number === 1 && source.attributes !== undefined;
    const page = triesColumns ? await this.#tryColumns(recoverable) : read(await source.ask(number, recoverable));
    const tookMs = performance.now() - start;
    this.#fastestMs = Math.min(this.#fastestMs, tookMs);
    this.#slowestMs = Math.max(this.#slowestMs, tookMs);
    return page;
  }

  /** Reads the first page, and settles which columns the others ask for. */
  async #tryColumns(recoverable: number[]): Promise<Page | Reply> {
    const source = this.#source;
    let page = read(await source.ask(1, [...recoverable, ...REFUSALS]));
    if (isPage(page) ? source.lacksColumns(page) : REFUSALS.includes(page.status)) {
      source.attributes = source.ownAttributes;
      page = read(await source.ask(1, recoverable));
    }
    if (!source.attributes || !isPage(page)) return page;
    const { length } = page.rows;
    const mayGoOn = length >= source.size || page.hasMore || Math.max(page.count ?? 0, page.rawCount ?? 0) > length;
    if (!mayGoOn || length === 0 || length >= this.#max || !source.lacksIdentity(page)) return page;
    // Rows that shift between pages show only by their identity, which whole rows may have.
    const whole = read(await source.ask(1, [...PASSING, ...REFUSALS], false));
    if (!isPage(whole) || source.lacksIdentity(whole)) return page;
    source.attributes = undefined;
    return whole;
  }

  /** Hands a page's rows on, and says whether another page follows. */
  async #accept(page: Page, number: number, take: Take): Promise<boolean> {
    if (await this.#isSameAgain(page, number)) {
      // Where paging has worked, this is the last page, given again for one past the end.
      const isLast = this.#isPagingProven && this.received >= (this.total ?? 0);
      if (!isLast && (page.hasMore || Math.max(page.count ?? 0, page.rawCount ?? 0) > this.received)) {
        this.shortfall = "the controller ignores paging here and sent the same page again";
      }
      return false;
    }
    const wasFull = page.rows.length >= this.#source.size;
    // The controller may cap the size, or ignore it. Later pages must be counted in what it really sends.
    if (number === 1 && page.rows.length > 0) this.#source.size = page.rows.length;
    if (page.rows.length > 0) this.#reach = (number - 1) * this.#source.size + page.rows.length;
    this.#noteTotal(page, number);
    const mayHaveMore = page.rows.length > 0 && this.#mayHaveMore(page, number, wasFull);
    const fresh = number > 1 || mayHaveMore ? this.#repeats.drop(page.rows) : page.rows;
    this.changed ||= fresh !== page.rows;
    const rows = fresh.length > this.#max - this.received ? fresh.slice(0, this.#max - this.received) : fresh;
    this.received += rows.length;
    const start = performance.now();
    if (rows.length > 0) await take(rows, number);
    this.#slowestTakeMs = Math.max(this.#slowestTakeMs, performance.now() - start);
    this.reachedMax = this.received >= this.#max && (mayHaveMore || rows !== fresh);
    return mayHaveMore && !this.reachedMax;
  }

  #noteTotal(page: Page, number: number): void {
    if (page.rows.length === 0 && this.received >= (this.total ?? Infinity)) return;
    if ((page.count ?? 0) > page.rows.length) this.#totalIn ??= "count";
    else if (number > 1 && page.rows.length > 0 && page.rawCount !== undefined) this.#totalIn ??= "rawCount";
    const total = this.#totalIn && page[this.#totalIn];
    this.#hasTotalMoved ||= total !== undefined && this.total !== undefined && total !== this.total;
    this.changed ||= this.#hasTotalMoved;
    this.total = total ?? this.total;
  }

  #mayHaveMore(page: Page, number: number, wasFull: boolean): boolean {
    if (page.hasMore === true && (wasFull || this.#reach > (this.total ?? Infinity))) return true;
    if (this.total !== undefined) return number * this.#source.size < this.total;
    if (number > 1) return wasFull || page.hasMore === true;
    if (page.count === undefined) return wasFull || !page.isBare;
    return page.rawCount === undefined ? wasFull || page.hasMore === true : page.rawCount > page.rows.length;
  }

  async #isSameAgain(page: Page, number: number): Promise<boolean> {
    const previous = this.#previous;
    const lastByTotal = Math.ceil((this.total ?? 0) / this.#source.size);
    this.#previous = this.#isPagingProven && number < lastByTotal ? undefined : page;
    if (!previous || (this.#isPagingProven && number <= lastByTotal)) return false;
    let isSame = haveSameRows(previous, page);
    if (isSame && this.#source.attributes) {
      // A few columns can look alike on every row. Whole rows tell.
      const [one, other] = await Promise.all(
        [number - 1, number].map(async (n) => read(await this.#inTime(this.#source.ask(n, [], false)))),
      );
      isSame = !(one && other && isPage(one) && isPage(other)) || haveSameRows(one, other);
    }
    this.#isPagingProven ||= !isSame && this.total !== undefined;
    return isSame;
  }
}

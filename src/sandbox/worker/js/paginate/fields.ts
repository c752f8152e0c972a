// Cuts rows down to the chosen columns.

/** Past this many different values a column is taken to be unique, and no longer worth sharing. */
const MAX_SHARED = 20_000;

export class Columns {
  /** Equal texts in a column, such as a zone's name, are kept once. */
  readonly #columns: { name: string; shared: Map<string, string> | undefined; isSeen: boolean }[];

  constructor(fields: string[]) {
    this.#columns = fields.map((name) => ({ name, shared: new Map(), isSeen: false }));
  }

  pick(rows: unknown[]): object[] {
    const picked = rows.map((): Record<string, unknown> => ({}));
    for (const column of this.#columns) {
      const { name, shared } = column;
      for (let index = 0; index < rows.length; index++) {
        let value = (rows[index] as Record<string, unknown> | null)?.[name];
        if (value === undefined) continue;
        if (shared && typeof value === "string") value = shared.getOrInsert(value, value);
        (picked[index] as Record<string, unknown>)[name] = value;
        column.isSeen = true;
      }
      if (shared && shared.size > MAX_SHARED) column.shared = undefined;
    }
    return picked;
  }

  unseen(): string[] {
    return this.#columns.filter((column) => !column.isSeen).map((column) => column.name);
  }
}

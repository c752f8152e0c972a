// Cuts rows down to the chosen columns, and notices a column that does not exist.

import { host } from "../host.ts";

/** Past this many different values a column is taken to be unique, and no longer worth sharing. */
const MAX_SHARED = 20_000;
const MOST_OFFERED = 30;

interface Schema {
  properties?: Record<string, Schema>;
  allOf?: Schema[];
  items?: Schema;
}

export class Columns {
  /** Equal texts in a column, such as a zone's name, are kept once. */
  readonly #columns: { name: string; shared: Map<string, string> | undefined; isSeen: boolean }[];
  #sample: unknown;

  constructor(fields: string[]) {
    this.#columns = fields.map((name) => ({ name, shared: new Map(), isSeen: false }));
  }

  pick(rows: unknown[]): object[] {
    this.#sample ??= rows[0];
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

  /** The columns that the rows do have, those like `names` first. */
  offer(names: string[]): string {
    const words = names.flatMap((name) => name.split(/(?=[A-Z][a-z])|[._ ]/)).map((word) => word.toLowerCase());
    const likeness = (column: string) => words.filter((word) => column.toLowerCase().includes(word)).length;
    const columns = Object.keys(Object(this.#sample)).sort((one, other) => likeness(other) - likeness(one));
    const more = columns.length > MOST_OFFERED ? ` and ${columns.length - MOST_OFFERED} more` : "";
    return `Rows have ${columns.slice(0, MOST_OFFERED).join(", ") || "no columns"}${more}`;
  }
}

/** Those of `names` that the Swagger does not give the operation's rows. One that it does may merely be empty. */
export async function undeclared(names: string[], operation: object): Promise<string[]> {
  const details = await host.ask("get_endpoint_details", JSON.stringify({ ...operation, depth: 5 })).catch(() => ({}));
  const responses = Object.values((details as { responses?: Record<string, { schema?: Schema }> }).responses ?? {});
  const declared = responses.flatMap(({ schema }) => Object.keys(propertiesOf(rowOf(schema))));
  return names.filter((name) => !declared.includes(name));
}

function propertiesOf(schema: Schema | undefined): Record<string, Schema> {
  return Object.assign({}, schema?.properties, ...(schema?.allOf ?? []).map(propertiesOf));
}

/** The rows are the reply itself, its `list`, or either of those in `data`. */
function rowOf(reply: Schema | undefined): Schema | undefined {
  const { list, data } = propertiesOf(reply);
  const inner = list ?? data;
  return inner ? rowOf(inner) : reply?.items;
}

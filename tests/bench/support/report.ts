// Prints Markdown tables, a row at a time.

import type { Options } from "./rig.ts";

export function table(title: string, ...columns: string[]): void {
  console.log(`\n## ${title}\n`);
  row(...columns);
  row(...columns.map(() => "---"));
}

export function row(...cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

/** Three significant digits. */
export const figure = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export interface Case {
  name: string;
  target: string;
  /** What was measured, and whether it meets the target. Without a target, only the former. */
  measure(options: Options): Promise<[string, boolean?]>;
}

export async function runCases(title: string, cases: Case[], options: Options): Promise<void> {
  table(title, "Case", "Measured", "Target", "Met");
  for (const { name, target, measure } of cases.filter(({ name }) => options.only.test(name))) {
    const [measured, met] = await measure(options);
    row(name, measured, target, verdict(met));
  }
}

export const verdict = (met: boolean | undefined): string => (met === undefined ? "" : met ? "yes" : "**no**");

// The program's side of json.rs, which puts the text of compare.ts in place of this import.

import { observe, type Row, type Step } from "../integration/lazy_json/compare.ts";

declare function call(request: object): Promise<{ body: unknown }>;

/** Much quicker than `observe`, and as good for values that nothing has changed. It takes any depth. */
function isSame(first: unknown, second: unknown): boolean {
  const pairs = [[first, second]] as [Row, Row][];
  for (const [left, right] of pairs) {
    if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) {
      if (Object.is(left, right)) continue;
      return false;
    }
    const keys = Reflect.ownKeys(right);
    for (const key of keys) pairs.push([left[key] as Row, right[key] as Row]);
    const found = Reflect.ownKeys(left);
    if (found.length !== keys.length || found.some((key, at) => key !== keys[at])) return false;
    if (Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;
  }
  return true;
}

function parsedOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text || null;
  }
}

for (;;) {
  const task = (await call({ path: "/task" })).body as string;
  const lineEnd = task.indexOf("\n");
  const text = task.slice(lineEnd + 1);
  const { body } = await call({ path: "/rows" });
  const parsed = parsedOrText(text);
  const rows = (parsed as Row | null)?.list;
  const picks: number[][] = JSON.parse(task.slice(1, lineEnd));
  // `observe` recurses, and a sanitiser's stack frames are large.
  const isShallow = text.split(/[[{]/).length < 60;
  if (picks.length > 0 && Array.isArray(rows) && rows.length > 1 && isShallow) {
    const keys = [...Object.keys(rows.at(-1) ?? {}), "missing", "__proto__", "toJSON", "0"];
    const steps = picks.map(([action, row, key]): Step => [action, row, keys[key % keys.length]]);
    const lazily = observe(body, steps);
    const eagerly = observe(parsed, steps);
    if (lazily !== eagerly) throw new Error(`the steps ${JSON.stringify(steps)} saw a difference`);
  } else if (!isSame(body, parsed)) {
    throw new Error("the body is not what JSON.parse gives");
  }
}

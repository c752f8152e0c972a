// A click that a slow machine cannot make too early.

import type { Locator } from "playwright-core";

/** A control shows before its page's scripts have run, and a click that soon would miss them. */
export async function click(control: Locator): Promise<void> {
  await control.waitFor();
  await control.page().waitForLoadState();
  await control.click();
}

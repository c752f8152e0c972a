// What the tests of every page share.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Page } from "playwright-core";

/** Checks that the page fits a phone. With SCREENSHOTS=folder it also takes its pictures. */
export async function inspect(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  for (const [device, width] of Object.entries({ phone: 375, desktop: 1280 })) {
    await page.setViewportSize({ width, height: 800 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name} overflows`);
    if (!folder) continue;
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder, `${name}-${device}-${colorScheme}.png`), fullPage: true });
    }
  }
}

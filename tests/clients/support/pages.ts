// What the tests of every page share.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";

async function assertAccessible(page: Page, name: string): Promise<void> {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>(
    "axe.run({ preload: false, resultTypes: ['violations'] })",
  );
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`),
  );
  assert.deepEqual(found, [], `${name} fails axe-core`);
}

/**
 * Checks that the page fits a phone, and passes axe-core in the dark on a phone and in the light on a desktop.
 * With SCREENSHOTS=folder it also takes its pictures.
 */
export async function inspect(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  await page.waitForLoadState();
  for (const [device, width, checked] of [
    ["phone", 375, "dark"],
    ["desktop", 1280, "light"],
  ] as const) {
    await page.setViewportSize({ width, height: 800 });
    // Two frames, so that the page has seen its new size.
    await page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name} overflows`);
    for (const colorScheme of folder ? (["dark", "light"] as const) : [checked]) {
      await page.emulateMedia({ colorScheme });
      if (folder) await page.screenshot({ path: join(folder, `${name}-${device}-${colorScheme}.png`), fullPage: true });
      await assertAccessible(page, `${name} (${device}, ${colorScheme})`);
    }
  }
}

/** Checks that Tab reaches every control, and that each shows when it has the focus. */
export async function assertKeyboardReaches(page: Page, name: string): Promise<void> {
  const missed = await page.evaluateHandle(() => {
    const controls = "a[href], button:enabled, select, textarea, summary, input:not([type=radio]:not(:checked))";
    const missed = new Set([...document.querySelectorAll(controls)].filter((control) => control.checkVisibility()));
    const isOutlined = (element: Element | null) => element && getComputedStyle(element).outlineStyle !== "none";
    document.addEventListener("focusin", ({ target }) => {
      if (target instanceof Element && (isOutlined(target) || isOutlined(target.parentElement))) missed.delete(target);
    });
    document.querySelector<HTMLElement>(".skip")?.focus();
    return missed;
  });
  // What a live page has replaced meanwhile is no longer there to reach.
  const left = () => missed.evaluate((all) => [...all].filter((it) => it.isConnected).map((it) => it.outerHTML));
  // A date has several stops, and so may a box that scrolls.
  for (let presses = 4 * (await left()).length; presses > 0 && (await left()).length > 0; presses--) {
    await page.keyboard.press("Tab");
  }
  assert.deepEqual(await left(), [], `the keyboard cannot reach all of ${name}`);
}

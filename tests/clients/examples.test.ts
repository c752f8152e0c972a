// From the Examples page to a run in the console, in headless Chromium. With SCREENSHOTS=folder it also takes pictures.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { click } from "./support/click.ts";
import { type DemoFacts, start } from "./support/gateway.ts";
import { needs } from "./support/tools.ts";

test("an example opens in the console with its input, as a dry run if it changes", needs("chromium"), async (t) => {
  const demo = await start<DemoFacts>(["demo", "--aps", "60", "--clients", "60"]);
  t.after(demo.stop);
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage({ baseURL: demo.facts.url });
  const press = (name: string) => click(page.getByRole("button", { name, exact: true }));
  const inspect = async (name: string) => {
    await page.waitForLoadState();
    for (const width of [375, 1280]) {
      await page.setViewportSize({ width, height: 900 });
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name} overflows`);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${width}.png`) });
    }
  };

  await page.goto("/examples");
  await page.getByLabel("Email").fill(demo.facts.email);
  await page.getByLabel("Password").fill(demo.facts.password);
  await press("Sign in");
  await page.locator("#find-device summary").click();
  await inspect("examples");
  await page.locator("#kick-client").getByRole("link", { name: "Open in the console" }).click();
  await page.locator("#dry-run:checked").waitFor();
  await press("Run");
  await page.locator("#report").getByText("planned").first().waitFor();
  await inspect("example-in-console");

  await page.getByLabel("Examples").selectOption("find-device");
  assert.equal(await page.locator("#level").inputValue(), "read");
  await press("Run");
  await page.locator("#report").getByText("AP-00001").first().waitFor();
});

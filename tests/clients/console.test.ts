// The console on a slow link that drops requests, in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, beforeEach, describe, test } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { click } from "./support/click.ts";
import { type DemoFacts, type Server, start } from "./support/gateway.ts";
import { needs } from "./support/tools.ts";

const rename = (name: string) =>
  `await call({method: "PATCH", path: "/aps/00:00:5E:00:53:01", body: {name: "${name}"}});`;

describe("the console on a slow link", needs("chromium"), () => {
  let demo: Server<DemoFacts>, browser: Browser, page: Page;

  const see = (text: string) => page.locator("#outcome").getByText(text, { exact: true }).first().waitFor();
  const run = () => page.getByRole("button", { name: "Run", exact: true });

  async function runsThatSent(name: string): Promise<number> {
    return (await (await page.request.get(`/api/v1/audit?q=${name}`)).json()).results.length;
  }

  async function signIn(tab = page): Promise<void> {
    await tab.getByLabel("Email").fill(demo.facts.email);
    await tab.getByLabel("Password").fill(demo.facts.password);
    await tab.keyboard.press("Enter");
    await tab.waitForURL("**/console");
  }

  async function signOutAndIn(tab: Page): Promise<void> {
    await tab.getByRole("button", { name: "Sign out" }).click();
    await tab.waitForURL((url) => url.pathname !== "/console");
    await tab.goto("/console");
    await signIn(tab);
  }

  /** Types a program that makes changes, once the page's script has started. */
  async function write(code: string, { background = false } = {}): Promise<void> {
    await page.locator("#gutter", { hasText: "1" }).waitFor();
    await page.locator("#code").fill(code);
    await page.getByLabel("Access").selectOption("write");
    await page.getByLabel("Background").setChecked(background);
  }

  before(async () => {
    demo = await start(["demo", "--aps", "10", "--clients", "10"]);
    browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
    page = await (await browser.newContext({ baseURL: demo.facts.url })).newPage();
    await page.goto("/console");
    await signIn();
    const devTools = await page.context().newCDPSession(page);
    const slow = { offline: false, latency: 200, downloadThroughput: -1, uploadThroughput: -1 };
    await devTools.send("Network.emulateNetworkConditions", slow);
  });
  beforeEach(async () => {
    await page.unrouteAll();
    await page.goto("/console");
  });
  after(() => Promise.all([browser?.close(), demo?.stop()]));

  test("a double click sends a change once, even if its first answer comes in between", async () => {
    await write(rename("Doubled"));
    // With the page's clock stopped, the second click is part of a double click however slow this machine is.
    await page.evaluate("{ const now = Date.now(); Date.now = () => now; }");
    await run().dblclick();
    await see("Done");
    await page.locator("#run:not([aria-disabled])").waitFor();
    await Promise.all([page.waitForResponse(/api\/v1\/runs\?/), run().click()]);
    assert.equal(await runsThatSent("Doubled"), 1);
  });

  test("an answer that is lost is asked for again, and the change is sent once", async () => {
    await write(rename("Retried"));
    await page.route(/api\/v1\/runs\?/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await run().click();
    await see("Done");
    assert.equal(await runsThatSent("Retried"), 1);
  });

  test("a reload during a run gives that run's outcome, and the change is sent once", async () => {
    await write(`${rename("Reloaded")} return "the first outcome";`);
    // The gateway gets the request, and the page never gets the answer.
    let arrived = () => {};
    const hasArrived = new Promise<void>((resolve) => {
      arrived = resolve;
    });
    let requests = 0;
    await page.route(/api\/v1\/runs\?/, (route) => (requests++ ? route.continue() : route.fetch().then(arrived)));
    await run().click();
    await hasArrived;
    await page.reload();
    await see("the first outcome");
    assert.equal(await runsThatSent("Reloaded"), 1);
  });

  test("a draft that examples have replaced comes back with one button", async () => {
    await write("return input; // replaced");
    await page.getByText("Input and limits").click();
    await page.locator("#input").fill('"my input"');
    await page.goto("/console?example=find-device");
    await page.getByRole("button", { name: "Bring it back" }).waitFor();
    await page.getByLabel("Examples").selectOption({ index: 2 });
    await page.getByRole("button", { name: "Bring it back" }).click();
    assert.equal(await page.locator("#code").inputValue(), "return input; // replaced");
    assert.equal(await page.locator("#input").inputValue(), '"my input"');
  });

  test("a page from an earlier session runs nothing, and says so", async () => {
    await write(rename("Stale"));
    const tab = await page.context().newPage();
    await tab.goto("/console");
    await signOutAndIn(tab);
    await tab.close();
    await run().click();
    await see("Not run");
    assert.equal(await runsThatSent("Stale"), 0);
  });

  test("signing out forgets the draft", async () => {
    await write("return 'a passphrase';");
    await signOutAndIn(page);
    assert.doesNotMatch(await page.evaluate<string>("JSON.stringify(sessionStorage)"), /a passphrase/);
  });

  test("a background run stays running through dropped polls and a visit to its page", async () => {
    await write("await sleep(600000);", { background: true });
    await page.route(/api\/v1\/runs\/\w+\?wait/, (route) => route.abort());
    await run().click();
    await page.getByText("The run goes on").waitFor();
    await page.unrouteAll({ behavior: "wait" });
    await see("Running…");
    await page.getByRole("link", { name: "Watch or cancel" }).click();
    page.once("dialog", (dialog) => dialog.accept());
    await click(page.getByRole("button", { name: "Cancel run" }));
    await page.getByText("Cancelled", { exact: true }).waitFor();
    await page.getByRole("link", { name: "Console", exact: true }).click();
    await see("Cancelled");
    assert.equal(await page.locator("#code").inputValue(), "await sleep(600000);");
  });

  test("an edited example outlasts a reload, Back and an ended session", async () => {
    await page.goto("/console?example=find-device");
    await write("return input; // mine");
    const leavings = [
      () => page.reload(),
      () => page.goto("/history").then(() => page.goBack()),
      async () => {
        await page.context().clearCookies({ name: "szmcp_session" });
        await run().click();
        await page.getByRole("link", { name: "Sign in again" }).waitFor();
        assert.doesNotMatch(await page.locator("#outcome").innerText(), /token|Bearer/);
        await page.getByRole("link", { name: "Sign in again" }).click();
        await signIn();
      },
    ];
    for (const leave of leavings) {
      await leave();
      await page.locator("#gutter", { hasText: "1" }).waitFor();
      assert.equal(await page.locator("#code").inputValue(), "return input; // mine");
      assert.match(await page.locator("#input").inputValue(), /^{/);
    }
  });
});

// History and the Library, in headless Chromium. With SCREENSHOTS=folder it also takes pictures.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, afterEach, before, describe, test } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { click } from "./support/click.ts";
import { type DemoFacts, type Server, start } from "./support/gateway.ts";
import { inspect } from "./support/pages.ts";
import { needs } from "./support/tools.ts";

describe("the pages of long work", needs("chromium"), () => {
  let demo: Server<DemoFacts>, browser: Browser, page: Page;
  const complaints: string[] = [];

  const press = (name: string) => click(page.getByRole("button", { name, exact: true }));
  const follow = (name: string) => click(page.getByRole("link", { name, exact: true }));
  const see = (text: string) => page.locator("main").getByText(text, { exact: true }).first().waitFor();

  async function download(name: string): Promise<string> {
    const [file] = await Promise.all([page.waitForEvent("download"), follow(name)]);
    return readFileSync(await file.path(), "utf8");
  }

  before(async () => {
    demo = await start(["demo", "--aps", "60", "--clients", "60"]);
    browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
    page = await browser.newPage({ baseURL: demo.facts.url, timezoneId: "Europe/Dublin" });
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && complaints.push(line.text()));
    page.on("dialog", (dialog) => dialog.accept());
    await page.goto("/library");
    await page.getByLabel("Email").fill(demo.facts.email);
    await page.getByLabel("Password").fill(demo.facts.password);
    await press("Sign in");
    await page.waitForURL("/library");
  });
  afterEach(() => assert.deepEqual(complaints.splice(0), []));
  after(() => Promise.all([browser?.close(), demo?.stop()]));

  test("a ready-made export is scheduled, run, previewed and downloaded", async () => {
    await follow("New export");
    await page.getByLabel("Name").waitFor();
    assert.equal(await page.getByLabel("Program").isVisible(), false);
    await page.getByLabel("Name").fill("nightly-aps");
    await page.getByLabel("Schedule").fill("30 2 * * *");
    await press("Save export");
    await see("Europe/Dublin");
    await press("Run now");
    await see("Preview");
    await inspect(page, "export");
    assert.match(await download("Download"), /^\ufeffdeviceName,apMac,/);
    await follow("Edit");
    await page.getByLabel("Content").selectOption("My own program");
    await page.getByLabel("Program").fill("return [{room: 1};");
    await press("Save export");
    await page.getByText("syntax error in line 1").waitFor();
    await inspect(page, "export-edit");
    await page.getByLabel("Program").fill("return [{room: 1}];");
    await press("Save export");
    await follow("Back to the library");
    await see("nightly-aps");
    await inspect(page, "library");
  });

  test("a run from the console is watched as it goes, and cancelled", async () => {
    await page.goto("/console");
    await page.locator("#code").fill(`await sleep(2500);
      await call({method: "PATCH", path: "/aps/00:00:5E:00:53:01", body: {name: "Lobby"}});
      await save("rooms.csv", [{room: 1}]); console.log("saved"); await sleep(600000);`);
    await page.getByLabel("Access").selectOption("write");
    await page.getByLabel("Background").check();
    await press("Run");
    await follow("Watch or cancel");
    await see("saved");
    await inspect(page, "run");
    await press("Cancel run");
    await see("Cancelled");
    await follow("All history");
    await see("Runs and events");
    await inspect(page, "history");
    await follow("Files");
    await see("rooms.csv");
    await inspect(page, "files");
    assert.equal(await download("rooms.csv"), "\ufeffroom\r\n1\r\n");
    await page.goto("/");
    await see("Last changes");
    await inspect(page, "home");
  });
});

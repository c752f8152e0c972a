// The Controller, Connect and Console pages, in headless Chromium. With SCREENSHOTS=folder it also takes pictures.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, afterEach, before, describe, test } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { click } from "./support/click.ts";
import { type DemoFacts, type Server, type SimulatorFacts, start } from "./support/gateway.ts";
import { inspect } from "./support/pages.ts";
import { needs } from "./support/tools.ts";

const HOSTILE = "<img src=x onerror=alert(1)>";
const FLEET = ["--aps", "60", "--clients", "60"];

describe("the pages", needs("chromium"), () => {
  let demo: Server<DemoFacts>, simulator: Server<SimulatorFacts>, browser: Browser, page: Page;
  const complaints: string[] = [];

  const press = (name: string) => click(page.getByRole("button", { name, exact: true }));
  const see = (text: string | RegExp, within = "main") => page.locator(within).getByText(text).first().waitFor();

  async function run(code: string): Promise<void> {
    await page.locator("#code").fill(code);
    await Promise.all([page.waitForResponse(/api\/v1\/runs\?level/), page.keyboard.press("Control+Enter")]);
    await see(/\d ms/, "#summary");
  }

  before(async () => {
    demo = await start(["demo", ...FLEET]);
    simulator = await start(["simulator", ...FLEET]);
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath });
    page = await browser.newPage({ baseURL: demo.facts.url, permissions: ["clipboard-read", "clipboard-write"] });
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && complaints.push(line.text()));
    page.on("dialog", (dialog) => {
      if (dialog.type() !== "confirm") complaints.push(dialog.message());
      return dialog.accept();
    });
    await page.goto("/controller");
    await page.getByLabel("Email").fill(demo.facts.email);
    await page.getByLabel("Password").fill(demo.facts.password);
    await press("Sign in");
    await page.waitForURL("/controller");
  });
  afterEach(async () => assert.deepEqual([complaints.splice(0), await page.locator("main img").count()], [[], 0]));
  after(() => Promise.all([browser?.close(), demo?.stop(), simulator?.stop()]));

  test("a pasted address and one approval connect a controller", async () => {
    await press("Delete controller");
    await see("Connect your controller");
    await inspect(page, "controller-new");
    await page.getByLabel("Address").fill(`${simulator.facts.url.toUpperCase()}/wsg/ `);
    await page.getByLabel("Username").fill(simulator.facts.username);
    await page.getByLabel("Password").fill(simulator.facts.password);
    await page.getByLabel("Label").fill("Head office");
    await page.keyboard.press("Enter");
    const shown = await page.locator(".approval .fingerprint").innerText();
    assert.equal(shown.replaceAll(/[:\s]/g, "").toLowerCase(), simulator.facts.pin);
    await inspect(page, "controller-approval");
    await press("Approve and test");
    await see("In use");
    assert.equal(await page.locator(".checkup .good").count(), 6);
    await inspect(page, "controller");

    await page.getByLabel("SHA-256 fingerprint").fill("AB:".repeat(32));
    await press("Approve");
    await page.locator(".pin", { hasText: "AB:AB:AB" }).getByRole("button").click();
    await see("no longer approved");
    assert.equal(await page.locator(".pin").count(), 1);

    await page.getByLabel("Password").fill("mistyped");
    await press("Save and test");
    await see("The new settings are not saved");
    await see("Connected", "#saved");
    await inspect(page, "controller-not-saved");
    await press("Discard the new settings");
    await see("are discarded");
  });

  test("a token is created, copied, used and revoked", async () => {
    await page.getByRole("link", { name: "Connect a client" }).click();
    await page.getByRole("link", { name: "Cursor" }).click();
    const link = await page.getByRole("link", { name: "Add to Cursor" }).getAttribute("href");
    assert.deepEqual(JSON.parse(atob(new URL(link ?? "").searchParams.get("config") ?? "")), {
      url: demo.facts.mcp_url,
    });
    await inspect(page, "connect");
    await page.getByRole("link", { name: "Desktop bridge" }).click();
    assert.ok(await page.getByRole("radio", { name: /^Read/ }).isChecked());
    await inspect(page, "connect-bridge");
    await page.getByLabel("Label").fill(HOSTILE);
    await press("Create token");
    await page.waitForURL("**/connect");
    await page.locator(".created [data-copy]").first().click();
    await see("Copied");
    const headers = { authorization: `Bearer ${await page.evaluate("navigator.clipboard.readText()")}` };
    const status = async () => (await fetch(`${demo.facts.url}/api/v1/quota`, { headers })).status;
    assert.equal(await status(), 200);
    await see(HOSTILE, "table");
    assert.equal(await page.locator("main img").count(), 0);
    await inspect(page, "connect-token");
    await press(`Revoke ${HOSTILE}`);
    await see("Revoked");
    assert.equal(await status(), 401);
  });

  test("the console finds an endpoint, shows its types and runs it", async () => {
    await page.goto("/console");
    await press("Run");
    await see("Result · 25 rows");
    await page.getByRole("searchbox").fill("reboot an AP");
    await press("Search");
    await page.locator("#endpoints summary", { hasText: "/aps/{apMac}/reboot" }).click();
    await see("Takes no body", "#endpoints");
    await inspect(page, "console");

    await page.getByLabel("Browse by subject").selectOption("Zones");
    await page.locator("#endpoints summary", { hasText: /^GET\/rkszones(?!\/)/ }).click();
    await press("Start a program");
    await see(/type Reply = {\s+totalCount\?: number;/, "#endpoints");
    await run(await page.locator("#code").inputValue());
    await see(/list · \d+ rows/);
  });

  test("a change needs its access, can be planned first, and a hostile SSID stays text", async () => {
    const create = `const { body: { list: [zone] } } = await call({ path: "/rkszones" });
console.log("adding", input.ssid);
await call({ method: "POST", path: \`/rkszones/\${zone.id}/wlans\`, body: { name: "New", ssid: input.ssid } });
const { list } = await paginate({ method: "POST", path: "/query/wlan" }, { fields: ["ssid"] });
return list.filter(({ ssid }) => ssid === input.ssid).map(({ ssid }) => ({ [ssid]: ssid }));`;
    await page.getByText("Input and limits").click();
    await page.getByLabel("Input, as JSON").fill(JSON.stringify({ ssid: HOSTILE }));
    await run(create);
    await see("with that access chosen beside Run", "#report");
    await page.getByLabel("Access").selectOption("write");
    await page.getByLabel("Dry run").check();
    await run(create);
    await see("planned", "#report");
    await see("empty", "#report");
    await page.getByLabel("Dry run").uncheck();
    await run(create);
    await Promise.all([see(HOSTILE, "#report td"), see(HOSTILE, "#report th"), see(`adding ${HOSTILE}`, "#report")]);
    await see("49 of 50", "#summary");
    await inspect(page, "console-change");
  });

  test("an error leads to its line, and bad input is named", async () => {
    await run(`const zone = null;\n\nreturn zone[input.ssid];`);
    await inspect(page, "console-error");
    await page.getByRole("button", { name: /^Line 3/ }).click();
    assert.equal(
      await page.evaluate("code.value.slice(code.selectionStart, code.selectionEnd)"),
      "return zone[input.ssid];",
    );
    await page.getByLabel("Input, as JSON").fill("{ssid:");
    await press("Run");
    await see("The input is not JSON");
  });
});

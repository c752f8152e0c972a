// Every page in Chromium, with the longest names that it may hold: axe-core in light and dark, the keyboard, a phone.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { type DemoFacts, type Server, start } from "./support/gateway.ts";
import { assertKeyboardReaches, inspect } from "./support/pages.ts";
import { needs, run } from "./support/tools.ts";

const LONG_NAME = "W".repeat(100);
const LONG_EMAIL = `${"w".repeat(230)}@example.com`;
const PASSWORD = "correct horse battery";

/** Those that need nothing but a signed-in operator. */
const PAGES = [
  "/account",
  "/account/delete",
  "/workspace",
  "/connect",
  "/connect?client=stdio",
  "/operator",
  "/operator/users",
  "/operator/invitations",
  "/nothing",
];

describe("every page", needs("chromium"), () => {
  let demo: Server<DemoFacts>;
  let browser: Browser;
  let operator: Page;
  let visitor: Page;

  async function check(page: Page, address?: string): Promise<void> {
    if (address) await page.goto(address);
    const { pathname, searchParams } = new URL(page.url());
    const name =
      `${pathname.replaceAll(/[\w-]{20,}/g, "id")}-${searchParams.get("client") ?? (await page.title())}`.replaceAll(
        /\W+/g,
        "-",
      );
    await inspect(page, name.slice(1, 60));
    await assertKeyboardReaches(page, name);
  }

  async function api(method: string, path: string, data?: object) {
    await operator.goto("/account");
    const token = await operator.locator("meta[name=csrf-token]").getAttribute("content");
    const reply = await operator.request.fetch(`/api/v1${path}`, {
      method,
      data,
      headers: { "x-csrf-token": token ?? "" },
    });
    assert.ok(reply.ok(), await reply.text());
    return reply.json();
  }

  /** Fills the form whose first empty field has the focus. */
  async function typeAndEnter(page: Page, ...values: string[]): Promise<void> {
    for (const [at, value] of values.entries()) {
      await page.keyboard.type(value);
      await page.keyboard.press(at < values.length - 1 ? "Tab" : "Enter");
    }
  }

  before(async () => {
    demo = await start<DemoFacts>(["demo", "--aps", "20", "--clients", "20"]);
    browser = await chromium.launch({ executablePath: run("which", ["chromium"]).trim() });
    operator = await browser.newPage({ baseURL: demo.facts.url });
    visitor = await browser.newPage({ baseURL: demo.facts.url });
    await operator.goto("/sign-in");
    await operator.locator("#email:focus").waitFor();
    await typeAndEnter(operator, demo.facts.email, demo.facts.password);
    await operator.getByRole("navigation", { name: "Main" }).waitFor();
    await api("PATCH", "/workspace", { name: LONG_NAME });
    await api("POST", "/tokens", { label: LONG_NAME });
    await api("POST", "/workspace/invitations", { email: `a${LONG_EMAIL}` });
    await api("POST", "/operator/invitations", { email: `b${LONG_EMAIL}` });
  });

  after(() => Promise.all([browser.close(), demo.stop()]));

  test("a visitor's, and a new member's", async () => {
    for (const path of ["/", "/sign-in"]) await check(visitor, path);
    await check(visitor, (await api("POST", "/workspace/invitations", { email: LONG_EMAIL })).url);
    await visitor.getByLabel("Password").focus();
    await typeAndEnter(visitor, PASSWORD);
    await visitor.getByRole("navigation", { name: "Main" }).waitFor();
    await check(visitor, "/account");

    const { id } = await (await visitor.request.get("/api/v1/account")).json();
    await check(operator, `/operator/users/${id}`);
    await operator.getByRole("button", { name: "Issue a reset link" }).press("Enter");
    const link = await operator.getByRole("status").locator("pre").innerText();
    await check(operator);
    await check(visitor, link);
    await check(visitor, (await api("POST", "/workspace/invitations", { email: `c${LONG_EMAIL}` })).url);
  });

  test("a client's consent and refusal", async () => {
    const redirect_uri = `https://${"w".repeat(60)}.example/callback`;
    const data = { client_name: LONG_NAME, redirect_uris: [redirect_uri] };
    const { client_id } = await (await operator.request.post("/oauth/register", { data })).json();
    const query = new URLSearchParams({
      client_id,
      redirect_uri,
      response_type: "code",
      code_challenge_method: "S256",
    });
    await check(operator, `/oauth/authorize?${query}`);
    await check(operator, `/oauth/authorize?${query}&code_challenge=${"A".repeat(43)}`);
    await operator.getByRole("button", { name: "Approve" }).waitFor();
  });

  test("a controller, a run, its undo, a file and an export with long names", async () => {
    const { host, username } = await api("GET", "/controller");
    await api("PUT", "/controller", { host, username, label: LONG_NAME });
    const code = `const long = "W".repeat(300);
      await call({ method: "PATCH", path: "/aps/00:00:5E:00:53:01", body: { location: long.slice(0, 60) } });
      await call({ method: "PATCH", path: "/aps/" + long, body: { [long]: long } });
      await save(long.slice(0, 90) + ".csv", [{ a: 1 }]);
      console.log(long);
      return { [long]: long, rows: [{ [long]: long }] }; // ${LONG_NAME}`;
    const { run_id } = await api("POST", "/runs?level=write", { code, background: true });
    const name = "w".repeat(64);
    await api("POST", "/exports", { name, code: `throw new Error("${LONG_NAME}")`, schedule: "@daily" });
    await api("POST", `/exports/${name}/execute`);
    await operator.goto(`/exports/${name}`);
    await operator.getByText("Failed", { exact: true }).waitFor();
    await check(operator);
    const paths = ["/", "/history?q=WWW", `/history/${run_id}`, "/history/files", "/library", `/exports/${name}/edit`];
    for (const path of [...paths, "/controller"]) await check(operator, path);

    await operator.goto(`/history/${run_id}`);
    await operator.getByRole("button", { name: "Undo", exact: true }).press("Enter");
    await operator.getByRole("button", { name: "Undo now" }).waitFor();
    await check(operator);
    await operator.getByRole("button", { name: "Undo now" }).press("Enter");
    await operator.getByRole("heading", { name: "Undo", exact: true }).waitFor();
    await operator.getByRole("link", { name: "The run that it undoes" }).press("Enter");
    await operator.getByText("This run has been undone").waitFor();

    await operator.goto("/console");
    await operator.locator("#gutter", { hasText: "1" }).waitFor();
    await operator.locator("#code").fill(code);
    await operator.keyboard.press("Control+Enter");
    await operator.getByText("Partial", { exact: true }).waitFor();
    await check(operator);
  });

  for (const path of PAGES) test(path, () => check(operator, path));
});

// Forms in Chromium over a link with a round trip of 200 ms: double presses, reload, Back, and what was typed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { after, before, describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type Browser, chromium, type Page } from "playwright-core";
import { click } from "./support/click.ts";
import { type GatewayFacts, type Server, start } from "./support/gateway.ts";
import { eventually, needs, run } from "./support/tools.ts";

const PASSWORD = "correct horse battery";
const ONE_WAY_MS = 100;

describe("forms over a slow link", needs("chromium"), () => {
  let gateway: Server<GatewayFacts & { setup_url: string }>;
  let browser: Browser;
  let operator: Page;
  let baseURL: string;
  let posts = 0;
  /** Answers wait for this too, so that a second press comes before the first answer however slow the machine is. */
  let secondPress = Promise.resolve();

  const link = createServer(async (asked, answer) => {
    if (asked.method === "POST") posts++;
    const body = Buffer.concat(await asked.toArray());
    await setTimeout(ONE_WAY_MS);
    const onward = request(
      gateway.facts.url + asked.url,
      { method: asked.method, headers: asked.headers },
      async (reply) => {
        await Promise.all([setTimeout(ONE_WAY_MS), secondPress]);
        reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.rawHeaders));
      },
    );
    onward.on("error", () => answer.destroy()).end(body);
    answer.on("close", () => answer.writableEnded || onward.destroy());
  });

  const sees = (page: Page, text: string) => page.locator("main").getByText(text).first().waitFor();
  const press = (page: Page, name: string) => click(page.getByRole("button", { name, exact: true }));
  const path = (url: string) => new URL(url).pathname;

  /** `sent` is how many of the two presses leave the browser. */
  async function pressTwice(page: Page, name: string, sent: number): Promise<void> {
    const button = page.getByRole("button", { name, exact: true });
    await page.waitForLoadState();
    await button.scrollIntoViewIfNeeded();
    const { x, y } = (await button.boundingBox()) ?? assert.fail();
    const { promise, resolve } = Promise.withResolvers<void>();
    secondPress = promise;
    posts = 0;
    for (const expected of [1, sent]) {
      await page.mouse.click(x + 10, y + 10);
      await eventually(() => assert.equal(posts, expected));
    }
    const loaded = page.waitForEvent("load");
    resolve();
    await loaded;
    assert.equal(posts, sent);
  }

  async function handed(address: string, email: string): Promise<string> {
    await operator.goto(address);
    await operator.getByLabel("Email").fill(email);
    await press(operator, "Create invitation");
    return path(await operator.getByRole("status").locator("pre").innerText());
  }

  before(async () => {
    gateway = await start(["serve"]);
    await once(link.listen(0, "127.0.0.1"), "listening");
    baseURL = `http://127.0.0.1:${(link.address() as AddressInfo).port}`;
    browser = await chromium.launch({ executablePath: run("which", ["chromium"]).trim() });
    operator = await browser.newPage({ baseURL: gateway.facts.url });
    await operator.goto(gateway.facts.setup_url);
    await operator.getByLabel("Email").fill("op@example.com");
    await operator.getByLabel("Password").fill(PASSWORD);
    await press(operator, "Create account");
    await operator.getByRole("navigation", { name: "Main" }).waitFor();
  });

  after(async () => {
    await Promise.all([browser.close(), gateway.stop()]);
    link.close().closeAllConnections();
  });

  for (const [javaScriptEnabled, sent] of [
    [true, 1],
    [false, 2],
  ] as const) {
    test(`a double press acts once, ${javaScriptEnabled ? "with" : "without"} the page's script`, async () => {
      const email = `user${sent}@example.com`;
      const page = await browser.newPage({ baseURL, javaScriptEnabled });
      await page.goto(await handed("/operator/invitations", email));
      await page.getByLabel("Password").fill(PASSWORD);
      await pressTwice(page, "Create account", sent);
      await page.getByRole("navigation", { name: "Main" }).waitFor();

      await page.goto(await handed("/workspace", email));
      await pressTwice(page, "Join the workspace", sent);
      await sees(page, "You have joined");

      await operator.goto("/operator/users");
      await operator.getByRole("link", { name: email }).click();
      await press(operator, "Issue a reset link");
      await page.goto(path(await operator.getByRole("status").locator("pre").innerText()));
      await page.getByLabel("New password").fill("a second password");
      await pressTwice(page, "Set password", sent);
      await sees(page, "Your password is changed");

      await page.goto("/account");
      await page.getByLabel("Current password").fill("a second password");
      await page.getByLabel("New password").fill(PASSWORD);
      await pressTwice(page, "Change password", sent);
      await sees(page, "Your password is changed");

      await page.goto("/connect?client=stdio");
      await page.getByLabel("Label").fill("laptop");
      await pressTwice(page, "Create token", sent);
      await sees(page, "This is your new token");
      await page.waitForLoadState();
      await page.reload();
      await page.goBack();
      await page.goForward();
      assert.equal(posts, sent);
      assert.equal(await page.getByRole("button", { name: "Revoke laptop" }).count(), 1);
    });
  }

  test("what was typed outlasts a mistake, a reload and an ended session, but a password does not", async () => {
    const page = await browser.newPage({ baseURL });
    const signIn = async (password: string) => {
      await page.getByLabel("Password").fill(password);
      await press(page, "Sign in");
    };
    await page.goto("/workspace");
    await page.getByLabel("Email").fill("op@example.com");
    await signIn("a wrong guess");
    await sees(page, "is wrong");
    await page.waitForLoadState();
    assert.doesNotMatch(await page.evaluate<string>("JSON.stringify(sessionStorage)"), /wrong guess/);
    await signIn(PASSWORD);

    const name = page.getByLabel("Workspace name");
    await name.fill("w".repeat(101));
    await press(page, "Save name");
    await sees(page, "A name is one line");
    await page.waitForURL("/workspace");
    posts = 0;
    await page.reload();
    await sees(page, "what you typed before");
    assert.deepEqual([posts, await name.inputValue()], [0, "w".repeat(101)]);

    await page.goto("/connect");
    await page.getByText("Create a token").click();
    await page.getByLabel("Label").fill("kept");
    await page.getByRole("radio", { name: /^Write/ }).check();
    await page.context().clearCookies({ name: "szmcp_session" });
    await press(page, "Create token");
    await sees(page, "your session had ended");
    await page.getByLabel("Email").fill("op@example.com");
    await signIn(PASSWORD);
    await sees(page, "what you typed before");
    await press(page, "Create token");
    await page.getByRole("row", { name: /kept write/ }).waitFor();
    await page.waitForLoadState();
    await page.reload();
    assert.equal(await page.getByLabel("Label").inputValue(), "");
  });
});

// Accounts in a real browser, and sign-in through a real OpenID provider on loopback.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, before, describe, test } from "node:test";
import Provider from "oidc-provider";
import { type Browser, chromium, type Page } from "playwright-core";
import { click } from "./support/click.ts";
import { type GatewayFacts, type Server, start } from "./support/gateway.ts";
import { inspect } from "./support/pages.ts";
import { needs, run } from "./support/tools.ts";

const PASSWORD = "correct horse battery";
const CLIENT = { client_id: "gateway", client_secret: "a secret: with + marks" };

type Gateway = Server<GatewayFacts & { setup_url: string }>;

describe("accounts", needs("chromium"), () => {
  const providerServer = createServer();
  const faults: string[] = [];
  let browser: Browser;
  let invited: Gateway;
  let vouched: Gateway;
  let operator: Page;

  async function visit(url: string): Promise<Page> {
    const page = await (await browser.newContext()).newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    await page.goto(url);
    return page;
  }

  const press = (page: Page, name: string) => click(page.getByRole("button", { name, exact: true }));
  const sees = (page: Page, text: string) => page.locator("main").getByText(text).first().waitFor();

  /** By keyboard alone: the first empty field has the focus. */
  async function signUp(page: Page, email: string): Promise<void> {
    await page.locator("#email:focus").waitFor();
    await page.keyboard.type(email);
    await page.keyboard.press("Tab");
    await page.keyboard.type(PASSWORD);
    await page.keyboard.press("Enter");
    await sees(page, "Get started");
  }

  async function atProvider(page: Page, login: string): Promise<void> {
    await page.getByLabel("Who").fill(login);
    await press(page, "Go on");
  }

  async function throughProvider(url: string, login: string): Promise<Page> {
    const page = await visit(url);
    await press(page, "Continue with Example ID");
    await atProvider(page, login);
    return page;
  }

  async function invite(email: string): Promise<string> {
    await operator.goto(`${invited.facts.url}/workspace`);
    await operator.getByLabel("Email").fill(email);
    await press(operator, "Create invitation");
    return operator.getByRole("status").locator("pre").innerText();
  }

  before(async () => {
    await once(providerServer.listen(0, "127.0.0.1"), "listening");
    // Another site than the gateway's 127.0.0.1, so that SameSite applies as it would in use.
    const issuer = `http://localhost:${(providerServer.address() as AddressInfo).port}`;
    const env = {
      SZMCP_OIDC__ISSUER: issuer,
      SZMCP_OIDC__CLIENT_ID: CLIENT.client_id,
      SZMCP_OIDC__CLIENT_SECRET: CLIENT.client_secret,
      SZMCP_OIDC__NAME: "Example ID",
    };
    invited = await start(["serve"], { env });
    vouched = await start(["serve"], { env: { ...env, SZMCP_OIDC__CREATE_ACCOUNTS: "true", SZMCP_SIGN_UP: "open" } });
    const redirect_uris = [invited, vouched].map(({ facts }) => `${facts.url}/sign-in/oidc/callback`);
    const provider = new Provider(issuer, {
      clients: [{ ...CLIENT, redirect_uris }],
      claims: { email: ["email", "email_verified"] },
      pkce: { required: () => true },
      // Its own sign-in page loads a font from the internet.
      features: { devInteractions: { enabled: false } },
      // "ann" has ann@example.com, and "ann/unverified" is someone else who claims it.
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: `${sub.split("/")[0]}@example.com`, email_verified: !sub.endsWith("unverified") }),
      }),
    });
    const serveProtocol = provider.callback();
    providerServer.on("request", async (request, response) => {
      const url = new URL(request.url ?? "", issuer);
      if (!url.pathname.startsWith("/interaction/")) return serveProtocol(request, response);
      const accountId = url.searchParams.get("who");
      response.setHeader("content-type", "text/html");
      if (!accountId) return response.end("<form><label>Who <input name=who></label><button>Go on</button></form>");
      const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
      grant.addOIDCScope("openid email");
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return provider.interactionFinished(request, response, result);
    });
    browser = await chromium.launch({ executablePath: run("which", ["chromium"]).trim() });
    operator = await visit(invited.facts.setup_url);
    await signUp(operator, "op@example.com");
  });

  after(async () => {
    await Promise.all([browser.close(), invited.stop(), vouched.stop()]);
    providerServer.close().closeAllConnections();
    assert.deepEqual(faults, []);
  });

  test("an invited member signs up, and is removed only once that is confirmed", async () => {
    const member = await visit(await invite("ann@example.com"));
    await member.getByLabel("Password").fill(PASSWORD);
    await press(member, "Create account");
    await member.getByRole("link", { name: "Settings" }).click();
    await member.getByRole("link", { name: "Workspace", exact: true }).click();
    await sees(member, "op@example.com");

    await operator.reload();
    operator.once("dialog", (dialog) => dialog.dismiss());
    await press(operator, "Remove");
    await member.reload();
    await sees(member, "op@example.com");
    operator.once("dialog", (dialog) => dialog.accept());
    await press(operator, "Remove");
    await sees(operator, "The member is removed.");
  });

  test("the provider's users need an invitation for their own email", async () => {
    await sees(await throughProvider(`${invited.facts.url}/sign-in`, "bob"), "needs an invitation");
    const link = await invite("bob@example.com");
    await sees(await throughProvider(link, "eve"), "invitation is for bob@example.com");
    await sees(await throughProvider(link, "bob/unverified"), "no verified email");
    await sees(await throughProvider(link, "bob"), "Get started");
    await sees(await throughProvider(`${invited.facts.url}/workspace`, "bob"), "op@example.com");
  });

  test("a user who has not linked the provider is told to, and led there", async () => {
    const page = await throughProvider(`${invited.facts.url}/sign-in`, "op");
    await sees(page, "link it to single sign-on");
    await page.getByLabel("Email").fill("op@example.com");
    await page.getByLabel("Password").fill(PASSWORD);
    await press(page, "Sign in");
    await page.getByRole("heading", { name: "Link single sign-on" }).waitFor();
    await inspect(page, "link");
  });

  test("no email, verified or not, opens an existing account: its owner links it", async () => {
    const owner = await visit(`${vouched.facts.url}/sign-up`);
    await signUp(owner, "cy@example.com");
    const account = `${vouched.facts.url}/account`;
    await sees(await throughProvider(account, "cy/unverified"), "no verified email");
    await sees(await throughProvider(account, "cy"), "An account has your email already");

    await owner.goto(`${account}/link`);
    await owner.getByLabel("Password").fill("a guess");
    await press(owner, "Continue");
    await sees(owner, "The password is wrong.");
    await owner.getByLabel("Password").fill(PASSWORD);
    await press(owner, "Continue");
    await atProvider(owner, "cy");
    await sees(owner, "Single sign-on is linked.");
    await sees(await throughProvider(account, "cy"), "cy@example.com");

    await press(owner, "Unlink");
    await sees(owner, "you sign in with your password");
    await sees(await throughProvider(account, "cy"), "An account has your email already");
  });

  test("the provider's answer works once, and only in the browser that asked", async () => {
    const page = await visit(`${vouched.facts.url}/sign-in`);
    await press(page, "Continue with Example ID");
    const answer = page.waitForRequest(/oidc\/callback/);
    await atProvider(page, "dee");
    await sees(page, "Get started");

    const callback = (await answer).url();
    const other = await visit(`${vouched.facts.url}/sign-in`);
    await press(other, "Continue with Example ID");
    await other.getByLabel("Who").waitFor();
    for (const replay of [page, other]) assert.equal((await replay.goto(callback))?.status(), 400);
    assert.ok(!vouched.log().includes(new URL(callback).searchParams.get("code") ?? ""));
  });
});

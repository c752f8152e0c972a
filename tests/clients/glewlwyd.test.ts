// Single sign-on through Glewlwyd, an OpenID provider that Debian packages.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { type APIRequestContext, request } from "playwright-core";
import { type GatewayFacts, start } from "./support/gateway.ts";
import { type Daemon, daemon, eventually, freePort, needs, run, scratch } from "./support/tools.ts";

const SCHEMA = "/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3";
const MODULES = "/usr/lib/glewlwyd";
const SECRET = "a-secret-of-the-gateway";

describe("Glewlwyd", needs("glewlwyd"), () => {
  let provider: Daemon;
  let origin: string;
  let admin: APIRequestContext;

  async function signedIn(username: string, password: string): Promise<APIRequestContext> {
    const session = await request.newContext({ baseURL: origin });
    await session.post("/api/auth/", { data: { username, password }, failOnStatusCode: true });
    return session;
  }

  const add = (kind: string, data: object) => admin.post(`/api/${kind}/`, { data, failOnStatusCode: true });

  before(async () => {
    const port = await freePort();
    origin = `http://127.0.0.1:${port}`;

    const folder = scratch();
    run("sqlite3", [join(folder, "db"), "PRAGMA synchronous = OFF", `.read ${SCHEMA}`]);
    const settings = `
      port = ${port}
      bind_address = "127.0.0.1"
      external_url = "${origin}"
      api_prefix = "api"
      login_url = "login.html"
      log_mode = "console"
      cookie_secure = 0
      admin_scope = "g_admin"
      profile_scope = "g_profile"
      user_module_path = "${MODULES}/user"
      client_module_path = "${MODULES}/client"
      user_auth_scheme_module_path = "${MODULES}/scheme"
      plugin_module_path = "${MODULES}/plugin"
      database = { type = "sqlite3"; path = "${join(folder, "db")}" }`;
    writeFileSync(join(folder, "settings"), settings);
    provider = daemon("glewlwyd", ["--config-file", join(folder, "settings")]);
    await eventually(() => fetch(`${origin}/config`), provider.log);

    // The account that its schema makes.
    admin = await signedIn("admin", "password");
    const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const parameters = {
      iss: `${origin}/api/oidc`,
      "jwt-type": "rsa",
      "jwt-key-size": "256",
      key: privateKey.export({ type: "pkcs1", format: "pem" }),
      cert: publicKey.export({ type: "spki", format: "pem" }),
      "jwks-show": true,
      "access-token-duration": 600,
      "refresh-token-duration": 600,
      "code-duration": 600,
      "auth-type-code-enabled": true,
      "auth-type-token-enabled": false,
      "auth-type-id-token-enabled": true,
      "auth-type-none-enabled": false,
      "auth-type-password-enabled": false,
      "auth-type-client-enabled": false,
      "auth-type-refresh-enabled": false,
      "pkce-allowed": true,
      "email-claim": "mandatory",
      "subject-type": "public",
    };
    await add("mod/plugin", { module: "oidc", name: "oidc", parameters });
  });

  after(() => provider.stop());

  for (const method of ["client_secret_basic", "client_secret_post"]) {
    test(`a new user signs in, through a client that is held to ${method}`, async (t) => {
      const env = {
        SZMCP_OIDC__ISSUER: `${origin}/api/oidc`,
        SZMCP_OIDC__CLIENT_ID: method,
        SZMCP_OIDC__CLIENT_SECRET: SECRET,
        SZMCP_OIDC__CREATE_ACCOUNTS: "true",
        ...(method === "client_secret_post" && { SZMCP_OIDC__AUTH_METHOD: method }),
      };
      const gateway = await start<GatewayFacts>(["serve"], { env });
      t.after(gateway.stop);
      const { url } = gateway.facts;
      await add("client", {
        client_id: method,
        confidential: true,
        password: SECRET,
        redirect_uri: [`${url}/sign-in/oidc/callback`],
        authorization_type: ["code"],
        token_endpoint_auth_method: [method],
        scope: [],
      });
      const email = `${method}@example.com`;
      await add("user", { username: email, email, password: "pw", scope: ["openid", "g_profile"] });
      const user = await signedIn(email, "pw");
      await user.put(`/api/auth/grant/${method}`, { data: { scope: "openid" }, failOnStatusCode: true });

      const csrf = (await (await user.get(`${url}/sign-in`)).text()).match(/csrf-token" content="(.*?)"/)?.[1] ?? "";
      const left = await user.post(`${url}/sign-in/oidc`, { form: { csrf, next: "/account" }, maxRedirects: 0 });
      assert.equal(left.status(), 303, gateway.log());
      // Its own sign-in page adds this once the user has agreed.
      const page = await user.get(`${left.headers().location}&g_continue`);
      assert.equal(page.url(), `${url}/account`, gateway.log());
      assert.ok((await page.text()).includes(email));
    });
  }
});

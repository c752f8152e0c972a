// One user, who remembers all that the gateway has acknowledged to them.

import { createHash, randomBytes } from "node:crypto";

/** No answer, or a server's error: the request may or may not have taken effect. */
export class Unanswered extends Error {}

/** An answer that the gateway's earlier answers rule out. */
export class Contradiction extends Error {}

export interface Door {
  url: string;
}

interface Sending {
  method?: string;
  token?: string;
  form?: Record<string, string>;
  json?: object;
}

export interface Report {
  error?: { code: string };
  result?: { ok: boolean; error?: string }[];
  calls?: { changes?: { outcome: string }[] };
}

const CALLBACK = "http://127.0.0.1/callback";

const THREE_CHANGES = `
  const change = (place) =>
    call({ method: "PATCH", path: "/aps/00:00:5E:00:53:01", body: { description: input.mark + "-" + place } });
  return [await change(0), ...(await Promise.all([change(1), change(2)]))];`;

export class Member {
  readonly number: number;
  signedUp = false;
  hasController = false;
  token?: string;
  revoked?: string;
  grant?: { client_id: string; refresh_token: string; access_token: string };
  runs = 0;
  quotaRefusals = 0;
  #door: Door;
  #cookies = new Map<string, string>();
  #csrf = "";

  constructor(door: Door, number: number) {
    [this.#door, this.number] = [door, number];
  }

  /** Without a token, it is sent as their browser would send it. */
  async send(path: string, expected: number, { method, token, form, json }: Sending = {}) {
    const cookie = [...this.#cookies].map((pair) => pair.join("=")).join("; ");
    const headers = new Headers(token ? { authorization: `Bearer ${token}` } : { cookie, "x-csrf-token": this.#csrf });
    if (json) headers.set("content-type", "application/json");
    const body = form ? new URLSearchParams(form) : json && JSON.stringify(json);
    const request = { method: method ?? (body ? "POST" : "GET"), headers, body, redirect: "manual" as const };
    const [response, text] = await fetch(this.#door.url + path, { ...request, signal: AbortSignal.timeout(60_000) })
      .then(async (response) => [response, await response.text()] as const)
      .catch((cause) => Promise.reject(new Unanswered(`${path}: ${cause.cause ?? cause}`)));
    if (response.status !== expected) {
      const problem = response.status >= 500 ? Unanswered : Contradiction;
      throw new problem(`member ${this.number}, ${path}: ${response.status} ${text.slice(0, 200)}`);
    }
    for (const [, name = "", value = ""] of response.headers
      .getSetCookie()
      .map((set) => set.match(/(.*?)=([^;]*)/) ?? [])) {
      this.#cookies.set(name, value);
    }
    this.#csrf = /name="csrf-token" content="(\w+)"/.exec(text)?.[1] ?? this.#csrf;
    return { text, location: response.headers.get("location") ?? "" };
  }

  async json<Reply>(path: string, expected: number, sending?: Sending): Promise<Reply> {
    return JSON.parse((await this.send(path, expected, sending)).text);
  }

  async #submit(page: string, fields: Record<string, string>): Promise<string> {
    await this.send(page, 200);
    return (await this.send(page, 303, { form: { ...fields, csrf: this.#csrf } })).location;
  }

  #enter(page: string): Promise<string> {
    return this.#submit(page, { email: `member${this.number}@example.com`, password: `long password ${this.number}` });
  }

  async signUp(): Promise<void> {
    await this.#enter("/sign-up");
    this.signedUp = true;
  }

  /** In another browser. */
  async signIn(): Promise<void> {
    await new Member(this.#door, this.number).#enter("/sign-in");
  }

  async saveController(form: object): Promise<void> {
    await this.send("/controller", 200);
    await this.send("/api/v1/controller", 200, { method: "PUT", json: form });
    this.hasController = true;
  }

  newToken(): Promise<{ id: string; token: string }> {
    return this.json("/api/v1/tokens", 201, { json: { label: "faults", level: "write" } });
  }

  async makeToken(): Promise<void> {
    this.token = (await this.newToken()).token;
  }

  async revoke({ id, token }: { id: string; token: string }): Promise<void> {
    await this.send(`/api/v1/tokens/${id}`, 204, { method: "DELETE" });
    this.revoked = token;
  }

  async authorize(): Promise<void> {
    const metadata = { client_name: "faults", redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" };
    const { client_id } = await this.json<{ client_id: string }>("/oauth/register", 201, { json: metadata });
    const code_verifier = randomBytes(32).toString("base64url");
    const query = new URLSearchParams({
      response_type: "code",
      client_id,
      redirect_uri: CALLBACK,
      code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
      code_challenge_method: "S256",
    });
    const callback = await this.#submit(`/oauth/authorize?${query}`, { decision: "approve", level: "write" });
    const code = new URL(callback).searchParams.get("code") ?? "";
    await this.#getTokens(client_id, { grant_type: "authorization_code", code, code_verifier });
  }

  async refresh(): Promise<void> {
    const { client_id = "", refresh_token = "" } = this.grant ?? {};
    await this.#getTokens(client_id, { grant_type: "refresh_token", refresh_token });
  }

  async #getTokens(client_id: string, form: Record<string, string>): Promise<void> {
    type Pair = { refresh_token: string; access_token: string };
    this.grant = { client_id, ...(await this.json<Pair>("/oauth/token", 200, { form: { client_id, ...form } })) };
  }

  /** Calls the tool, with a mark that no other run has unless `run` repeats one. */
  async change(run = this.runs++): Promise<{ marks: string[]; report: Report }> {
    const mark = `mark-${this.number}-${run}`;
    const params = { name: "code_mode", arguments: { code: THREE_CHANGES, input: { mark } } };
    const json = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
    const reply = await this.json<{ result: { content: [{ text: string }] } }>("/mcp", 200, {
      token: this.token,
      json,
    });
    return { marks: [0, 1, 2].map((place) => `${mark}-${place}`), report: JSON.parse(reply.result.content[0].text) };
  }
}

// The client's side of OAuth, for the official TypeScript clients.

import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type {
  OAuthClientProvider,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";

export async function listen(handler: RequestListener): Promise<{ port: number; close(): void }> {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}

/** Keeps in memory what a client would keep on disk. */
export class Provider implements OAuthClientProvider {
  redirectUrl: string;
  clientMetadata: OAuthClientProvider["clientMetadata"];
  registration?: StoredOAuthClientInformation;
  held?: StoredOAuthTokens;
  /** Where the client last asked to send the user. */
  asked?: URL;
  private verifier = "";

  constructor(name: string, callback: string) {
    this.redirectUrl = callback;
    this.clientMetadata = { client_name: name, redirect_uris: [callback], token_endpoint_auth_method: "none" };
  }

  clientInformation = () => this.registration;
  tokens = () => this.held;
  codeVerifier = () => this.verifier;

  saveClientInformation(registration: StoredOAuthClientInformation) {
    this.registration = registration;
  }

  saveTokens(tokens: StoredOAuthTokens) {
    this.held = tokens;
  }

  saveCodeVerifier(verifier: string) {
    this.verifier = verifier;
  }

  redirectToAuthorization(url: URL) {
    this.asked = url;
  }

  invalidateCredentials(scope: string) {
    if (scope === "tokens" || scope === "all") this.held = undefined;
  }
}

/** A `fetch` that holds refreshes back until `count` are under way, so that they are sure to overlap. */
export function overlappingRefreshes(count: number): { fetch: typeof fetch; spent: string[] } {
  const spent: string[] = [];
  let release = () => {};
  const together = new Promise<void>((resolve) => {
    release = resolve;
  });
  const gated: typeof fetch = async (url, init) => {
    const token = String(url).endsWith("/oauth/token") && new URLSearchParams(String(init?.body)).get("refresh_token");
    if (token) {
      if (spent.push(token) >= count) release();
      await together;
    }
    return fetch(url, init);
  };
  return { fetch: gated, spent };
}

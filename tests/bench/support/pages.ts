// Pages, as the first seeded account sees them.

import assert from "node:assert/strict";
import { httpRequest } from "./load.ts";
import type { Controller, Gateway } from "./rig.ts";

const cookies = (response: Response) => response.headers.getSetCookie().map((cookie) => cookie.split(";")[0]);

/** Gives a maker of signed-in requests. */
export async function signIn({ url }: Gateway, { password }: Controller): Promise<(path: string) => Buffer[]> {
  const form = await fetch(`${url}/sign-in`);
  const csrf = /name="csrf" value="(\w+)"/.exec(await form.text())?.[1] ?? "";
  const entered = await fetch(`${url}/sign-in`, {
    method: "POST",
    headers: { cookie: cookies(form).join("; ") },
    body: new URLSearchParams({ csrf, email: "user0@example.com", password }),
    redirect: "manual",
  });
  assert.equal(entered.status, 303);
  const cookie = cookies(entered).join("; ");
  return (path) => [httpRequest(url + path, "GET", { cookie })];
}

export function mustBeOk(response: string): void {
  if (!response.startsWith("HTTP/1.1 200")) throw new Error(`a request failed: ${response.slice(0, 1000)}`);
}

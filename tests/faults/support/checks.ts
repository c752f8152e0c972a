// What must hold after any fault. `checks.test.ts` makes each of these fail.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { SEED } from "./chance.ts";
import { MARK, type Receipt } from "./controller.ts";
import type { Crowd } from "./crowd.ts";
import { Contradiction, type Member } from "./member.ts";
import { QUOTA } from "./replica.ts";

export const CHECKS = [
  "no answer under load contradicts an earlier one",
  "the account signs in",
  "the session works",
  "the controller is saved",
  "the personal token works",
  "the revoked token is refused",
  "the last access token works",
  "the last refresh token works",
  "each change received is in the audit log",
  "each run received is charged",
  "no quota is passed",
  "no change is received twice",
  "each change called done was received",
] as const;

type Check = (typeof CHECKS)[number];

export class Findings {
  readonly failures: [Check, string][] = [];
  /** Changes that were received, and that the audit log has as `unknown`. */
  unknown = 0;

  expect(check: Check, holds: unknown, detail: string): void {
    if (!holds) this.failures.push([check, detail]);
  }

  async attempt<T>(check: Check, request: Promise<T>): Promise<T | undefined> {
    return request.catch((error) => {
      if (!(error instanceof Contradiction)) throw error;
      this.failures.push([check, error.message]);
      return undefined;
    });
  }
}

async function checkCredentials(member: Member, found: Findings): Promise<void> {
  const { hasController, revoked, grant } = member;
  await found.attempt("the account signs in", member.signIn());
  await found.attempt("the session works", member.send("/api/v1/account", 200));
  if (hasController) await found.attempt("the controller is saved", member.send("/api/v1/controller", 200));
  if (revoked)
    await found.attempt("the revoked token is refused", member.send("/api/v1/quota", 401, { token: revoked }));
  if (!grant) return;
  const ping = { token: grant.access_token, json: { jsonrpc: "2.0", id: 1, method: "ping" } };
  await found.attempt("the last access token works", member.send("/mcp", 200, ping));
  await found.attempt("the last refresh token works", member.refresh());
}

async function checkChanges(member: Member, received: Receipt[], found: Findings): Promise<void> {
  const { token, number } = member;
  if (!token) return;
  const asked = member.json<{ used_this_month: number }>("/api/v1/quota", 200, { token });
  const used = (await found.attempt("the personal token works", asked))?.used_this_month;
  if (used === undefined) return;
  const runs = new Set(received.filter(({ month }) => month === new Date().getUTCMonth()).map(({ run }) => run)).size;
  found.expect("each run received is charged", runs <= used, `member ${number}: ${runs} received, ${used} charged`);
  found.expect("no quota is passed", Math.max(runs, used) <= QUOTA, `member ${number}: ${runs} runs`);

  const rows = (await member.send("/api/v1/audit.csv?changes=true", 200, { token })).text.split("\n");
  const outcomes = new Map(rows.map((row) => [MARK.exec(row)?.[0], /,PATCH,[^,]*,(\w+),/.exec(row)?.[1]]));
  for (const { mark } of received) {
    const outcome = outcomes.get(mark);
    found.expect("each change received is in the audit log", outcome === "done" || outcome === "unknown", mark);
    if (outcome === "unknown") found.unknown++;
  }
}

export async function inspect(crowd: Crowd, members: Iterable<Member>): Promise<Findings> {
  const [found, received] = [new Findings(), [...crowd.controller.received]];
  for (const detail of crowd.contradictions) found.failures.push([CHECKS[0], detail]);
  const marks = Map.groupBy(received, ({ mark }) => mark);
  for (const [mark, copies] of marks) found.expect("no change is received twice", copies.length === 1, mark);
  for (const mark of crowd.done) found.expect("each change called done was received", marks.has(mark), mark);
  const byMember = Map.groupBy(received, ({ member }) => member);
  for (const member of [...members].filter(({ signedUp }) => signedUp)) {
    await Promise.all([
      checkCredentials(member, found),
      checkChanges(member, byMember.get(member.number) ?? [], found),
    ]);
  }
  return found;
}

/** Checks those whom the last fault could have touched. */
export async function checkActive(crowd: Crowd): Promise<void> {
  assert.deepEqual((await inspect(crowd, crowd.active)).failures, []);
  crowd.active.clear();
}

/** Checks everyone, and reports the counts. */
export async function checkAll(t: TestContext, crowd: Crowd, faults: Record<string, number>): Promise<void> {
  const { failures, unknown } = await inspect(crowd, crowd.members);
  assert.deepEqual(failures, []);
  const [accounts, changes] = [
    crowd.members.filter(({ signedUp }) => signedUp).length,
    crowd.controller.received.length,
  ];
  assert.ok(changes > 0 && crowd.counts.refreshes > 0, "the load did nothing");
  t.diagnostic(JSON.stringify({ seed: SEED, ...faults, accounts, ...crowd.counts, changes, unknown }));
}

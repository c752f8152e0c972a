// The load under which faults happen: sign-ups, refreshes, and runs that change something until their quota is spent.

import { setTimeout as sleep } from "node:timers/promises";
import { dice } from "./chance.ts";
import type { Controller } from "./controller.ts";
import { Contradiction, type Door, Member, Unanswered } from "./member.ts";

/** A member goes on past their quota until this many runs have been refused. */
const REFUSALS = 2;

export class Crowd {
  readonly controller: Controller;
  readonly members: Member[] = [];
  /** Those who have sent something since they were last checked. */
  readonly active = new Set<Member>();
  /** The marks of the changes that a reply called `done`. */
  readonly done: string[] = [];
  readonly contradictions: string[] = [];
  readonly counts = { refreshes: 0, runs: 0, failedRuns: 0, quotaRefusals: 0, unanswered: 0 };
  #door: Door;
  #roll = dice();
  #unfinished: Member[] = [];
  #refreshing = new Set<Member>();
  #answers = 0;
  #working = false;

  constructor(door: Door, controller: Controller) {
    [this.#door, this.controller] = [door, controller];
  }

  /** Keeps the gateway busy while `fault` runs, and then waits for the requests under way. */
  async during(fault: () => Promise<unknown>): Promise<void> {
    const [join, refresh, change] = [() => this.join(), () => this.#refresh(), () => this.#change()];
    this.#working = true;
    const loops = Promise.all([join, join, refresh, refresh, change, change, change].map((step) => this.#repeat(step)));
    await Promise.race([fault(), loops]).finally(() => {
      this.#working = false;
    });
    await loops;
  }

  /** Waits for this many more answers, which keeps a moment's meaning on a slow machine. */
  async progress(answers: number): Promise<void> {
    const [goal, deadline] = [this.#answers + answers, Date.now() + 60_000];
    while (this.#answers < goal) {
      if (Date.now() > deadline) throw new Error(`the gateway has stopped serving. ${this.contradictions.join("\n")}`);
      await sleep(1);
    }
  }

  /** Takes one member through what they still lack. One whose sign-up got no answer is given up. */
  async join(): Promise<Member> {
    const member = this.#unfinished.pop() ?? new Member(this.#door, this.members.length);
    this.members[member.number] = member;
    this.active.add(member);
    try {
      if (!member.signedUp) await member.signUp();
      if (!member.hasController) await member.saveController(this.controller.form);
      if (!member.token) await member.makeToken();
      if (!member.revoked) await member.revoke(await member.newToken());
      await member.authorize();
    } catch (error) {
      if (member.signedUp && error instanceof Unanswered) this.#unfinished.push(member);
      throw error;
    }
    this.#answers++;
    return member;
  }

  async #repeat(step: () => Promise<unknown>): Promise<void> {
    while (this.#working) {
      await step().catch((error) => {
        if (error instanceof Unanswered) this.counts.unanswered++;
        else if (error instanceof Contradiction) this.contradictions.push(error.message);
        else throw error;
        return sleep(20);
      });
      await sleep(this.#roll(20));
    }
  }

  #pick(members: Member[]): Member | undefined {
    const member = members[this.#roll(members.length)];
    if (member) this.active.add(member);
    return member;
  }

  /** Twice at once, as real clients do. */
  async #refresh(): Promise<void> {
    const member = this.#pick(this.members.filter((each) => each.grant && !this.#refreshing.has(each)).slice(-3));
    if (!member) return;
    this.#refreshing.add(member);
    const outcomes = await Promise.allSettled([member.refresh(), member.refresh()]);
    this.#refreshing.delete(member);
    this.counts.refreshes += outcomes.filter(({ status }) => status === "fulfilled").length;
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    await sleep(50);
  }

  /** Few members at a time, so that their runs race for the last of the quota. */
  async #change(): Promise<void> {
    const member = this.#pick(this.members.filter((each) => each.token && each.quotaRefusals < REFUSALS).slice(0, 2));
    if (!member) return;
    const { marks, report } = await member.change();
    this.done.push(...marks.filter((_, place) => report.result?.[place]?.ok));
    if (report.result?.[0]?.error === "quota_exceeded") {
      member.quotaRefusals++;
      this.counts.quotaRefusals++;
    }
    this.counts[report.error ? "failedRuns" : "runs"]++;
    if (!report.error) this.#answers++;
  }
}

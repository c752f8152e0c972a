// How long the suite is, and its seeded choices.

const LONG = process.env.SZMCP_FAULTS === "long";

export const SEED = Number(process.env.SZMCP_FAULT_SEED ?? 1);

export const times = (short: number, long: number): number => (LONG ? long : short);

/** Numbers from 0 up to, but without, a bound. Each user has a sequence of its own, so timing cannot shift another's. */
export function dice(): (bound: number) => number {
  let state = Math.imul(SEED, 0x9e3779b1);
  return (bound) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}
